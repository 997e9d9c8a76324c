"""One space's pages as a Git repository on disk. Everything here blocks, so it runs in a thread."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from memory.pages.types import Revision, is_safe

if TYPE_CHECKING:
    import pygit2

_BRANCH = "refs/heads/main"


class State(BaseModel):
    """What Kith last wrote to the folder. An edit is a difference from this, never from the database."""

    space: str
    mark: str | None = None
    """The space's token at the time, which changes with every commit of its pages."""
    epoch: str | None = None
    """This token changes when history is rewritten, as by an erasure. The repository is then built afresh."""
    last: str | None = None
    """The id of the last revision that was written."""
    order: int = 0
    head: str | None = None
    blobs: dict[str, str] = {}
    """Git's id of the content of each file, by path."""
    writing: bool = False
    """A write has begun and not finished, so the files cannot be trusted."""


class Repository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state = folder / ".git" / "kith.json"

    @classmethod
    def of(cls, root: Path, space: str) -> "Repository":
        return cls(root / f"{space.partition(':')[0]}-{hashlib.blake2b(space.encode(), digest_size=6).hexdigest()}")

    def state(self) -> State | None:
        try:
            return State.model_validate_json(self._state.read_bytes())
        except (OSError, ValidationError):
            return None

    def edits(self, state: State) -> list[tuple[str, str, bytes]] | None:
        """Returns each changed file's path, the text that Kith wrote to it, and what it holds now.

        A missing file is no edit, and is written again. Returns None if the repository is damaged or half written.
        """
        import pygit2

        if state.writing:
            return None
        edits = []
        try:
            with self._open() as repo:
                for path, file in self._files():
                    content, blob = file.read_bytes(), state.blobs.get(path)
                    if str(pygit2.hash(content)) != blob:
                        edits.append((path, repo[blob].read_raw().decode() if blob else "", content))
        except (KeyError, pygit2.GitError):
            return None
        return edits

    def has_all_files(self, state: State) -> bool:
        return all((self.folder / path).is_file() for path in state.blobs)

    def write(self, state: State, revisions: Sequence[Revision], edited: Sequence[str]) -> None:
        """Add commits, and bring the files up to date. `edited` are the files whose edits have just been stored."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._open(create=not (self.folder / ".git").exists()) as repo:
            self._save(state.model_copy(update={"writing": True}))
            for _, group in groupby(revisions, lambda revision: revision.commit):
                _commit(repo, state, list(group))
            if state.head:
                repo.references.create(_BRANCH, state.head, force=True)
            missing = [path for path in state.blobs if not (self.folder / path).is_file()]
            for path in {*edited, *missing, *(revision.path for revision in revisions)}:
                file = self.folder / path
                file.unlink(missing_ok=True)  # a link must not be written through
                if blob := state.blobs.get(path):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(repo[blob].read_raw())
                    repo.index.add(_index_entry(path, blob))
                elif path in repo.index:
                    repo.index.remove(path)
            repo.index.write()
        self._save(state)

    def clear(self, state: State | None) -> None:
        """Remove the history and the pages. What else a person keeps here, such as their editor's settings, stays."""
        shutil.rmtree(self.folder / ".git", ignore_errors=True)
        for path, file in list(self._files()):
            if state is None or state.writing or path in state.blobs:
                file.unlink()
        for folder in sorted(self.folder.glob("skills/**/"), reverse=True):  # a folder bears its skill's name
            if not any(folder.iterdir()):
                folder.rmdir()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def _open(self, *, create: bool = False) -> Iterator["pygit2.Repository"]:
        import pygit2

        # A mounted folder may seem to be another user's. That is harmless, since libgit2 runs no hooks.
        pygit2.option(pygit2.enums.Option.SET_OWNER_VALIDATION, False)
        if create:
            pygit2.init_repository(self.folder, initial_head="main").free()
        repo = pygit2.Repository(self.folder, pygit2.enums.RepositoryOpenFlag.NO_SEARCH)
        try:
            yield repo
        finally:
            repo.free()

    def _files(self) -> Iterator[tuple[str, Path]]:
        for file in self.folder.rglob("*.md"):
            path = file.relative_to(self.folder).as_posix()
            if is_safe(path) and file.is_file() and not file.is_symlink():
                yield path, file

    def _save(self, state: State) -> None:
        draft = self._state.with_suffix(".new")
        draft.write_text(state.model_dump_json(), encoding="utf-8")
        draft.replace(self._state)


def _commit(repo: "pygit2.Repository", state: State, revisions: Sequence[Revision]) -> None:
    """Store revisions that were made together as one commit, and record it in `state`."""
    import pygit2

    for revision in revisions:
        state.blobs.pop(revision.path, None)
        if revision.lines and is_safe(revision.path):  # Git refuses the other paths.
            state.blobs[revision.path] = str(repo.create_blob(revision.text.encode()))
    files = pygit2.Index()
    for path, blob in state.blobs.items():
        files.add(_index_entry(path, blob))
    last = revisions[-1]
    kith = pygit2.Signature("Kith", "kith@localhost", int(last.at.timestamp()), 0)
    message = "\n".join([last.reason, "", *(revision.path for revision in revisions), ""])
    commit = repo.create_commit(None, kith, kith, message, files.write_tree(repo), [state.head] if state.head else [])
    state.head, state.last, state.order = str(commit), last.id, last.order


def _index_entry(path: str, blob: str) -> "pygit2.IndexEntry":
    import pygit2

    return pygit2.IndexEntry(path, pygit2.Oid(hex=blob), pygit2.enums.FileMode.BLOB)
