"""One space's pages as a Git repository on disk. Everything here blocks, so it runs in a thread."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from pydantic import BaseModel, ValidationError

from memory.pages.types import Revision, is_safe

_BRANCH = b"refs/heads/main"
_FILE_MODE = 0o100644


class State(BaseModel):
    """What was last written here. An edit is a difference from this, never from the database."""

    space: str
    mark: str | None = None
    epoch: str | None = None
    last: str | None = None
    order: int = 0
    head: str | None = None
    blobs: dict[str, str] = {}
    writing: bool = False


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

    def edits(self, state: State) -> list[tuple[str, str, bytes]]:
        """Each changed file's path, the text that was written to it, and what it holds now.

        A missing file is no edit: it is written again.
        """
        from dulwich.objects import Blob
        from dulwich.repo import Repo

        found = []
        with Repo(self.folder) as repo:
            for path, file in self._files():
                content = file.read_bytes()
                blob = state.blobs.get(path)
                if Blob.from_string(content).id.decode() != blob:
                    found.append((path, repo[blob.encode()].as_raw_string().decode() if blob else "", content))
        return found

    def is_whole(self, state: State) -> bool:
        return all((self.folder / path).is_file() for path in state.blobs)

    def write(self, state: State, revisions: Sequence[Revision], taken: Sequence[str]) -> None:
        """Add commits, and bring the files up to date. `taken` are edited files, whose edits are now stored."""
        from dulwich.index import commit_tree, index_entry_from_stat
        from dulwich.objects import Blob, Commit, ObjectID
        from dulwich.refs import Ref
        from dulwich.repo import Repo

        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        fresh = not (self.folder / ".git").exists()
        with Repo.init(self.folder, default_branch=b"main") if fresh else Repo(self.folder) as repo:
            self._save(state.model_copy(update={"writing": True}))
            for _, group in groupby(revisions, lambda revision: revision.commit):
                for last in (changed := list(group)):
                    state.blobs.pop(last.path, None)
                    if last.lines:
                        repo.object_store.add_object(blob := Blob.from_string(last.text.encode()))
                        state.blobs[last.path] = blob.id.decode()
                commit = Commit()
                entries = [(path.encode(), ObjectID(id.encode()), _FILE_MODE) for path, id in state.blobs.items()]
                commit.tree = commit_tree(repo.object_store, entries)
                commit.parents = [ObjectID(state.head.encode())] if state.head else []
                commit.author = commit.committer = b"Kith <kith@localhost>"
                commit.author_time = commit.commit_time = int(last.at.timestamp())
                commit.author_timezone = commit.commit_timezone = 0
                commit.message = "\n".join([last.reason, "", *(one.path for one in changed), ""]).encode()
                repo.object_store.add_object(commit)
                state.head, state.last, state.order = commit.id.decode(), last.id, last.order
            if state.head:
                repo.refs[Ref(_BRANCH)] = ObjectID(state.head.encode())
            index = repo.open_index()
            missing = [path for path in state.blobs if not (self.folder / path).is_file()]
            for path in {*taken, *missing, *(revision.path for revision in revisions)}:
                file = self.folder / path
                file.unlink(missing_ok=True)  # a link must not be written through
                if id := state.blobs.get(path):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(repo[id.encode()].as_raw_string())
                    index[path.encode()] = index_entry_from_stat(file.stat(), id.encode(), _FILE_MODE)
                elif path.encode() in index:
                    del index[path.encode()]
            index.write()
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

    def _files(self) -> Iterator[tuple[str, Path]]:
        for file in self.folder.rglob("*.md"):
            path = file.relative_to(self.folder).as_posix()
            if is_safe(path) and file.is_file() and not file.is_symlink():
                yield path, file

    def _save(self, state: State) -> None:
        draft = self._state.with_suffix(".new")
        draft.write_text(state.model_dump_json(), encoding="utf-8")
        draft.replace(self._state)
