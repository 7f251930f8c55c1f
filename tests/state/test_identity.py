"""A state that cannot be trusted is refused by name, and one that can is carried whole."""

import dataclasses
import gzip

import pytest

from schemas.errors import UserError
from tests.support.streams import awkward_stream, expected_counts
from workers.state.events import EventCounter
from workers.state.keys import FORMAT_VERSION
from workers.state.models import Record, Registry
from workers.state.store import Store
from workers.state.transfer import export_state, restore_state


@pytest.mark.parametrize(("change", "named"), [({"salt": "another"}, "change-salt"), ({"shards": 4}, "fixed at 1")])
def test_a_changed_setting_is_named(bench, change, named):
    with pytest.raises(UserError, match=named):
        Store(dataclasses.replace(bench().settings, **change))


def test_a_newer_format_is_refused(bench):
    store = bench().store
    store.redis.hset(store.home.meta, "format", FORMAT_VERSION + 1)
    with pytest.raises(UserError, match="upgrade kikime"):
        store.check()


def test_an_evicting_redis_is_refused(bench, own_redis):
    store = bench(own_redis.url).store
    store.redis.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    with pytest.raises(UserError, match="noeviction"):
        store.check()


def test_a_restored_state_has_its_counts_and_models_and_goes_on_joining(bench, own_redis, tmp_path):
    state, stream, file = bench(shards=2), awkward_stream(3, 600), tmp_path / "state.gz"
    state.feed(*stream[:500])
    registry = Registry(state.store, "creatives")
    registry.promote(Record(registry.next_version(), "published", ""), b"weights")
    export_state(state.store, file)
    assert file.stat().st_mode & 0o077 == 0

    salt, there = state.store.salt, dataclasses.replace(state.settings, redis=own_redis.url, shards=None)
    restore_state(there, file)
    state.store = Store(there)
    state.counter = EventCounter(state.store)
    state.feed(*stream[500:], *stream[:500])
    assert (state.counts(), state.store.salt) == (expected_counts(stream), salt)
    assert Registry(state.store, "creatives").weights("1") == b"weights"
    with pytest.raises(UserError, match="already holds"):
        restore_state(there, file)


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda _: b"", lambda _: gzip.compress(b"a,b\n" * 9)]
)
def test_a_damaged_export_restores_nothing(bench, own_redis, tmp_path, damage):
    state, file = bench(), tmp_path / "state.gz"
    state.feed(*awkward_stream(3, 200))
    export_state(state.store, file)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(UserError, match="damaged"):
        restore_state(dataclasses.replace(state.settings, redis=own_redis.url), file)
    assert bench(own_redis.url).store.redis.keys(f"*{state.settings.prefix}*") == []
