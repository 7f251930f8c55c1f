"""Versions, fencing and rollback."""

import pytest

from schemas.errors import UserError
from workers.state.leases import Lease
from workers.state.models import KEPT_WEIGHTS, Damaged, Record, Registry


@pytest.fixture
def store(bench):
    return bench().store


def promote(registry, lease=None, base=None):
    record = Record(registry.next_version(), "promoted", "")
    return registry.promote(record, record.version.encode(), lease, base)


def test_a_trainer_that_has_lost_its_lease_cannot_publish(store):
    registry, old, new = Registry(store, "creatives"), Lease(store, "trainer"), Lease(store, "trainer")
    assert old.hold(60) and not new.hold(60)
    old.release()
    assert new.hold(60)
    assert "taken over" in promote(registry, old)
    assert promote(registry, new) == ""
    assert "changed during training" in promote(registry, new, base=None)
    assert registry.standing().serving == "2"


def test_a_rollback_holds_until_released_and_no_id_is_used_again(store):
    registry, lease = Registry(store, "creatives"), Lease(store, "trainer")
    lease.hold(60)
    promote(registry)
    with pytest.raises(UserError, match="no earlier"):
        registry.roll_back()
    promote(registry)
    assert registry.roll_back() == "1"
    assert "rollback holds" in promote(registry, lease, "1")
    assert registry.release()
    assert promote(registry, lease, "1") == ""
    assert registry.standing().serving == "4"


def test_a_second_rollback_does_not_serve_the_version_that_the_first_withdrew(store):
    registry = Registry(store, "creatives")
    promote(registry)
    promote(registry)
    registry.roll_back()
    registry.release()
    promote(registry)
    assert registry.roll_back() == "1"


def test_damaged_weights_are_recorded_and_the_version_before_serves(store):
    registry = Registry(store, "creatives")
    promote(registry)
    promote(registry)
    store.redis.set(store.home.weights("creatives", "2"), b"not those")
    with pytest.raises(Damaged):
        registry.load("2", bytes)
    assert (registry.standing().serving, registry.records()[-1].outcome) == ("1", "damaged")


def test_only_the_latest_weights_are_kept(store):
    registry = Registry(store, "impressions")
    for _ in range(KEPT_WEIGHTS + 3):
        promote(registry)
    assert len(store.redis.keys(store.home.weights("impressions", "*"))) == KEPT_WEIGHTS
