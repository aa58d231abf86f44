import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transcripts.content.exchanges import Exchange
from transcripts.content.patches import PatchError, apply_patch, compute_patch
from transcripts.content.serialization.exchanges import parse_exchanges, serialize_exchanges

VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.0, "a", "b"]),
    lambda children: st.lists(children, max_size=5) | st.dictionaries(st.sampled_from(["a", "~1", "/", ""]), children),
    max_leaves=12,
)


@given(VALUES, VALUES)
def test_a_patch_reproduces_the_exact_json_and_modifies_nothing(before, after):
    original = copy.deepcopy(before)
    assert json.dumps(apply_patch(before, compute_patch(before, after, keep_key_order=True))) == json.dumps(after)
    assert apply_patch(before, compute_patch(before, after)) == after
    assert before == original


def test_a_sliding_window_removes_and_adds_only_its_ends():
    patch = compute_patch([0, 1, 2, 3, 4], [0, 3, 4, 5])
    assert [(operation["op"], operation["path"]) for operation in patch] == [("remove", "/1")] * 2 + [("add", "/3")]


@pytest.mark.parametrize("patch", [[{"op": "remove", "path": "/9"}], [{"op": "move", "path": "/0"}], [1], 1])
def test_a_patch_that_does_not_fit_raises(patch):
    with pytest.raises(PatchError):
        apply_patch([1], patch)


def test_serialized_exchanges_contain_repeated_history_once():
    exchanges = [Exchange(request={"messages": ["first", *range(count)]}, duration_ms=count) for count in range(3)]
    exchanges.insert(1, Exchange(response="data: {}"))
    text = json.dumps(list(serialize_exchanges(exchanges)))
    assert text.count("first") == 1
    assert parse_exchanges(json.loads(text)) == exchanges
