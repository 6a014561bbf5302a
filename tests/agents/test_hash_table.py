import numpy as np
import pytest

from ferbl_agents.hash_table import NO_ROW, add_keys, new_table


@pytest.mark.parametrize("capacity", [1, 7, 8, 500])
@pytest.mark.parametrize("step", [1, 1 << 40], ids=["spread", "all in one slot"])
def test_new_keys_get_rows_in_order_until_the_table_is_full(capacity, step):
    keys = ~(np.random.default_rng(0).integers(100, size=300).astype(np.uint64) * np.uint64(step))
    keys[3] = 0  # which is also what an unused row holds
    table, expected = new_table(capacity), list(dict.fromkeys(keys.tolist()))[:capacity]
    add_keys(table, keys)
    assert table.keys[1 : table.used[0] + 1].tolist() == expected
    assert sorted(table.slots[table.slots != NO_ROW]) == list(range(1, len(expected) + 1))
