from transcripts.media.documents import decode_text, parse_table


def test_a_table_is_limited_to_max_rows():
    assert parse_table(b'\xef\xbb\xbfa,b\r\n"1,\n2",3\r\n4,5', 2) == [["a", "b"], ["1,\n2", "3"]]


def test_the_header_decides_the_separator():
    assert parse_table(b"a;b\n1,5;2", 5) == [["a", "b"], ["1,5", "2"]]


def test_an_unclosed_quote_keeps_the_rows_before_it():
    assert parse_table(b'a,b\n"' + b"x" * 200_000, 5) == [["a", "b"]]


def test_nul_and_invalid_bytes_become_placeholders():
    assert decode_text(b"a\0\xff") == "a␀\ufffd"
