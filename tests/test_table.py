from hypothesis import given
from hypothesis import strategies as st

from streamclust.table import Table


@given(
    st.lists(st.tuples(st.sampled_from(["put", "pop", "save"]), st.sampled_from("abc"), st.integers(0, 9)))
)
def test_the_changes_rebuild_the_table_and_delete_only_what_was_stored(steps):
    table, store = Table("number", int), {}
    for action, key, value in [*steps, ("save", "", 0)]:
        if action == "put":
            table.put(key, value)
        elif action == "pop" and key in table:
            table.pop(key)
        elif action == "save":
            for record_key, record in table.take_changes().items():
                if record is None:
                    del store[record_key]
                else:
                    store[record_key] = record
    restored = Table("number", int)
    restored.load(store, order=int, context=None)
    assert dict(restored) == dict(table)
    assert restored.take_changes() == table.take_changes() == {}
