import pytest

from bot.infra.decoding import decode


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("", "utf-8"),
        ("café", "cp1252"),
        ("The rent is £900 – it’s due on the 1st.", "cp1252"),
        ("imię;miasto\nŁukasz Żółć;Łódź\nMałgorzata;Gdańsk\n", "cp1250"),
        ("姓名,城市\n张三,北京\n", "gbk"),
        ("Water on Sunday\n", "utf-16-le"),
        ("a", "utf-16"),
        ("é", "utf-8-sig"),
        pytest.param("A stray \0 in a note about the café. " + "It opens at nine. " * 5, "utf-8", id="stray-nul"),
        pytest.param("x" * 300_000 + "é", "utf-8", id="late-accent"),
    ],
)
def test_a_file_is_read_in_the_encoding_that_it_was_saved_in(text, encoding):
    assert decode(text.encode(encoding)) == text
