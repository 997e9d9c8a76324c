import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory import Scope
from memory.pages import Page, PageLine, lines_of
from memory.pages.editing import matched, merged
from memory.pages.types import file_name, is_safe, page_id, split_lines
from memory.text.normalization import fold

LINES = [
    "",
    "  ",
    "- toothbrush",
    "```",
    "| a | b |",
    "    indented",
    "# 标题",
    "=======",
    "<<<<<<< x",
    "a\u2028b\f",
    "\0",
]
texts = st.lists(st.sampled_from(LINES) | st.text("aä牙ש ", max_size=3), max_size=10).map("\n".join)


@settings(max_examples=200)
@given(texts, texts)
def test_an_edit_of_an_unchanged_page_gives_back_its_text(before, typed):
    assert merged(before.replace("\n", "\r\n"), typed.replace("\n", "\r\n"), before) == (typed, False)
    lines, _ = matched([PageLine(text=line) for line in split_lines(before)], typed)
    assert [line.text for line in lines] == split_lines(typed)


@settings(max_examples=100, deadline=None)
@given(texts, texts, texts)
def test_a_merge_loses_no_line_that_either_side_wrote(base, edited, current):
    written = {*split_lines(edited), *split_lines(current)} - {*split_lines(base)}
    assert written <= {*split_lines(merged(base, edited, current)[0])}


@pytest.mark.parametrize(
    ("edited", "current", "both", "clashes"),
    [
        ("Abcd", "abcde", "Abcde", False),
        ("", "abd", "", True),
        ("bacd", "abc", "bac", False),
        ("aXcd", "aYcd", "aXYcd", True),
        ("aXcd", "abd", "aXd", True),  # a line that was erased meanwhile does not come back
        ("XbYd", "VbWd", "XVbYWd", True),
    ],
)
def test_changes_in_different_places_are_joined_and_a_clash_keeps_both(edited, current, both, clashes):
    base, edited, current, both = ("".join(f"{line}\n" for line in text) for text in ("abcd", edited, current, both))
    assert merged(base, edited, current) == (both, clashes)


titles = st.lists(st.sampled_from([*"C#+?/.:%23 日🎂é*", "con", "x" * 99, "語" * 80]), min_size=1, max_size=4).map(
    "".join
)


@settings(max_examples=300)
@given(titles.filter(str.strip), titles.filter(str.strip))
def test_different_titles_get_different_files(one, other):
    paths = [f"notes/{file_name(title)}.md" for title in (one, other)]
    assert all(map(is_safe, paths))
    assert (page_id(paths[0]) == page_id(paths[1])) == (fold(one).split() == fold(other).split())


async def test_a_note_whose_file_lacks_part_of_its_title_is_still_found_and_kept_apart(memory):
    ana, lines = Scope("ana"), (PageLine(text="# C#", key="#"), *lines_of("- LINQ"))
    await memory.pages.commit(ana, [Page(path="notes/C.md", lines=lines)], "Add to a note")
    assert (await memory.pages.note(ana, "C#")).lines == lines
    other = await memory.pages.note(ana, "C")
    assert other.lines == () and other.path != "notes/C.md"


@pytest.mark.parametrize("path", [".git/a.md", "git~1/a.md", "skills/GIT~1 /SKILL.md"])
def test_no_page_is_in_a_folder_that_git_takes_for_its_own(path):
    assert not is_safe(path)
