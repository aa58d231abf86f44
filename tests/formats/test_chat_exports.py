from tests.formats.uploads import build_zip, get_block_texts, parse_single_transcript, parse_transcripts


def build_node(parent, role, *parts, name=None, **fields):
    content = {"content_type": "multimodal_text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role, "name": name}, "content": content, **fields}}


def get_marked_texts(transcript):
    return list(zip(get_block_texts(transcript), (message.mark for message in transcript.messages), strict=True))


CHATGPT_BRANCHES = {
    "current_node": "b",
    "mapping": {
        "a": build_node(None, "user", "Ferry?"),
        "b": build_node("a", "assistant", "09:00"),
        "c": build_node("a", "assistant", "11:30"),
    },
}
CHATGPT_TOOLS = {
    "current_node": "d",
    "mapping": {
        "a": build_node(None, "user", {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_1a"}),
        "b": build_node("a", "assistant", '{"q": "ferry"}', recipient="web"),
        "c": build_node("b", "tool", "First page", name="web"),
        "d": build_node("c", "tool", "Second page", name="web"),
    },
}
CLAUDE_BRANCHES = {
    "uuid": "conversation",
    "chat_messages": [
        {"uuid": "a", "parent_message_uuid": "root", "sender": "human", "text": "Ferry?"},
        {"uuid": "b", "parent_message_uuid": "a", "sender": "assistant", "text": "09:00"},
        {"uuid": "c", "parent_message_uuid": "a", "sender": "assistant", "text": "11:30"},
    ],
}


def test_the_current_branch_is_last_and_the_others_are_marked():
    expected = [("Ferry?", None), ("11:30", "alternative"), ("09:00", None)]
    for conversation in (CHATGPT_BRANCHES, CLAUDE_BRANCHES | {"current_leaf_message_uuid": "b"}):
        assert get_marked_texts(parse_single_transcript([conversation])) == expected


def test_an_inferred_branch_is_labelled():
    (transcript,) = parse_transcripts({"a.zip": build_zip({"conversations.json": [CLAUDE_BRANCHES], "users.json": []})})
    assert [message.mark for message in transcript.messages] == [None, "alternative", None, "notice"]


def test_a_cycle_of_parents_loses_no_message():
    mapping = {"a": build_node("b", "user", "Ferry?"), "b": build_node("a", "assistant", "09:00")}
    assert get_block_texts(parse_single_transcript({"current_node": "b", "mapping": mapping})) == ["Ferry?", "09:00"]


def test_a_chatgpt_zip_has_images_and_one_result_for_each_call():
    members = {"chat.html": "", "conversations-000.json": [CHATGPT_TOOLS], "file_1a-photo.png": b"pixels"}
    (transcript,) = parse_transcripts({"a.zip": build_zip(members)})
    image, call, result = transcript.blocks
    assert (image.blob.data, call.name, call.arguments) == (b"pixels", "web", {"q": "ferry"})
    assert [part.text for part in result.parts] == ["First page", "Second page"]
