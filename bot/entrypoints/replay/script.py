"""Parses and checks one line of a replay script."""

import json
from pathlib import Path
from typing import Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StrictInt, ValidationError, model_validator

from bot.infra.errors import first_problem
from memory import Depth


class BadLine(Exception):
    pass


class ScriptLine(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user: str | None = Field(default=None, min_length=1)
    room: str | None = None
    at: AwareDatetime | None = None
    text: str | None = None
    id: str | None = None
    edit: str | None = None
    delete: str | None = None
    reply_to: str | None = None
    react: str | None = Field(default=None, min_length=1)
    remove: bool = False
    bot: bool = False
    addressed: bool = True
    file: Path | None = None
    press: StrictInt | str | None = None
    recall: str | None = None
    depth: Depth = "fast"
    members: list[str] | None = None
    admins: list[str] = []
    public: bool = False
    history: bool = True

    @model_validator(mode="after")
    def _describes_a_room(self) -> Self:
        if self.members is None and self.model_fields_set & {"admins", "public", "history"}:
            raise ValueError('"admins", "public" and "history" need "members"')
        if self.members is not None and (self.user is not None or not self.room):
            raise ValueError('"members" needs a "room", and no "user"')
        if strangers := [name for name in self.admins if name not in (self.members or ())]:
            raise ValueError(f'the admin "{strangers[0]}" is not among the "members"')
        return self

    @model_validator(mode="after")
    def _names_its_message(self) -> Self:
        says = self.text is not None or self.file is not None
        if self.react is not None and (self.reply_to is None or self.user is None or says or self.bot):
            raise ValueError('"react" needs a "user" and "reply_to", and cannot go with "text", "file" or "bot"')
        if self.reply_to is not None and self.react is None and not says:
            raise ValueError('"reply_to" needs "text", "file" or "react"')
        if self.remove and self.react is None:
            raise ValueError('"remove" needs "react"')
        if self.bot and not (self.room and (self.text or self.delete)):
            raise ValueError('"bot" needs a "room", and "text" or "delete"')
        return self

    @model_validator(mode="after")
    def _someone_acts(self) -> Self:
        acts = any(
            value is not None for value in (self.text, self.file, self.press, self.recall, self.edit, self.delete)
        )
        if self.user is None and (acts or (self.at is None and self.members is None)):
            raise ValueError('"user" must say who acts')
        if self.edit is not None and self.text is None:
            raise ValueError('"edit" needs the new "text"')
        if self.delete is not None and (self.text, self.file, self.press) != (None, None, None):
            raise ValueError('"delete" cannot go with "text", "file" or "press"')
        if self.at and not 1970 <= self.at.year < 3000:
            raise ValueError('"at" must be in a year from 1970 to 2999')
        return self


def parse(text: str) -> ScriptLine:
    try:
        # Half of a surrogate pair is valid JSON, but is no text.
        given = json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
        if not isinstance(given, dict):
            raise BadLine("it must be a JSON object")
        return ScriptLine.model_validate({key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        raise BadLine(first_problem(error).replace("Value error, ", "")) from None
    except (ValueError, RecursionError) as error:
        raise BadLine(f"it is not JSON ({getattr(error, 'msg', 'too deeply nested')})") from None
