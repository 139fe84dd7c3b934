import pytest
from support import OFFLINE

from sandboxctl import AsyncSandbox, Error, Manager, Pool, Sandbox, UsageError


def watching_steps():
    steps = []
    return Manager(on_event=lambda _, message: steps.append(message.split(":")[0])), steps


async def test_each_way_to_start_takes_from_a_pool_which_the_wheels_program_refills():
    manager, steps = watching_steps()
    with Pool(3, manager=manager, env={"A": "pool"}, **OFFLINE) as pool:
        assert (pool.info().ready, pool.info().detached) == (3, False)
        with pool.start() as first, Sandbox(manager=manager, env={"A": "own"}, **OFFLINE) as second:
            async with AsyncSandbox(manager=manager, **OFFLINE) as third:
                answers = [box.shell("printf %s ${A-none}").stdout for box in (first, second, third.sync)]
            assert answers == ["pool", "own", "none"]
            assert (steps.count("claim"), steps.count("create")) == (3, 0)
            for _ in range(600):
                if pool.info().ready == 3:
                    break
                first.shell("sleep 0.05")
            assert (pool.info().ready, pool.info().problem) == (3, "")
    assert manager.pools() == []


def test_a_detached_pool_stays_until_it_is_drained():
    with Pool(1, detached=True, **OFFLINE) as pool:
        info = pool.info()
    assert Manager().pools() == [info]
    Manager().drain_pool(info.id)
    with pytest.raises(Error, match="there is no pool"):
        pool.info()
    with pytest.raises(UsageError, match="from 1 to 1000"):
        Pool(0, **OFFLINE)
