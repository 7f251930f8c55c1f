"""Connects to one Redis or to a cluster."""

from typing import Any

from redis import Redis, RedisCluster
from redis.backoff import ConstantBackoff
from redis.exceptions import RedisClusterException, RedisError
from redis.retry import Retry

from schemas.errors import UserError
from workers.settings import Settings

REDIS_ERRORS = (RedisError, RedisClusterException)


def connect(settings: Settings) -> Any:
    """A client for either kind of server. It retries once, for a stale connection; callers retry the rest."""
    options: dict[str, Any] = {
        "protocol": 2,
        "socket_timeout": 5,
        "socket_connect_timeout": 2,
        "retry": Retry(ConstantBackoff(0.05), 1),
    }
    if settings.redis_ca:
        if not settings.redis.startswith("rediss://"):
            raise UserError("KIKIME_REDIS_CA is set, so KIKIME_REDIS must start with rediss://")
        options["ssl_ca_certs"] = str(settings.redis_ca)
    try:
        client = Redis.from_url(settings.redis, **options)
    except ValueError:
        raise UserError("KIKIME_REDIS is not a valid URL; percent-encode any : / @ # ? in its password") from None
    info: Any = client.info()
    if int(str(info["redis_version"]).split(".")[0]) < 7:
        raise UserError(f"Redis 7 or later is needed, and this one is {info['redis_version']}")
    if not info.get("cluster_enabled"):
        return client
    client.close()
    return RedisCluster.from_url(settings.redis, **options)


def memory_reports(client: Any) -> list[dict[str, Any]]:
    """The INFO of each master."""
    if isinstance(client, RedisCluster):
        return [client.info(target_nodes=node) for node in client.get_primaries()]
    return [client.info()]
