import pytest
import redis

from schemas.errors import UserError
from workers.local.redis import RedisCluster, RedisServer


def test_data_survives_a_crash_and_a_later_use(tmp_path):
    directory = tmp_path / "広告 data"
    with RedisServer(directory) as server:
        redis.from_url(server.url).set("key", "value")
        server.kill()
        server.start()
        assert redis.from_url(server.url).get("key") == b"value"
    with RedisServer(directory) as later:
        assert redis.from_url(later.url).get("key") == b"value"


def test_it_listens_on_loopback_never_evicts_and_takes_options(tmp_path):
    with RedisServer(tmp_path, {"maxmemory": "8mb"}) as server:
        config = redis.from_url(server.url).config_get()
    assert (config["bind"], config["maxmemory-policy"], config["maxmemory"]) == ("127.0.0.1", "noeviction", "8388608")


def test_a_directory_in_use_is_refused_and_its_server_goes_on(tmp_path):
    with RedisServer(tmp_path) as server:
        with pytest.raises(UserError, match="in use by a running server"):
            RedisServer(tmp_path).start()
        assert redis.from_url(server.url).ping()


def test_a_failed_start_names_the_cause_and_frees_the_directory(tmp_path):
    with pytest.raises(UserError, match="no-such-option"):
        RedisServer(tmp_path, {"no-such-option": 1}).start()
    with RedisServer(tmp_path) as server:
        assert redis.from_url(server.url).ping()


def test_a_file_given_as_the_directory_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot keep a server's data"):
        RedisServer(tmp_path / "file").start()


def test_a_missing_redis_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))  # `make` may have put Redis beside it.
    with pytest.raises(UserError, match="apt-get install redis-server"):
        RedisServer(tmp_path)


def test_a_cluster_spreads_keys_and_keeps_them_for_a_later_use(tmp_path):
    with RedisCluster(tmp_path) as cluster, redis.RedisCluster.from_url(cluster.url) as client:
        for number in range(30):
            client.set(f"key{number}", number)
        assert all(redis.from_url(node.url).dbsize() for node in cluster.nodes)
    with RedisCluster(tmp_path) as later, redis.RedisCluster.from_url(later.url) as client:
        assert [int(client.get(f"key{number}")) for number in range(30)] == list(range(30))


@pytest.mark.long
def test_a_replica_takes_over_from_a_killed_master(tmp_path):
    with RedisCluster(tmp_path, replicas=1) as cluster:
        replica = redis.from_url(cluster.nodes[3].url)
        assert replica.info("replication")["master_port"] == cluster.nodes[0].port
        cluster.nodes[0].kill()
        cluster.nodes[3].process.wait_until(lambda: replica.info("replication")["role"] == "master", timeout=30)
