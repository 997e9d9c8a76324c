"""The `kith` command. Each subcommand imports its code only when it runs, so that `--help` is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from bot import __version__
from bot.entrypoints.cli.running import run

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
people = typer.Typer(rich_markup_mode=None)
app.add_typer(people, name="people")

PersonArgument = Annotated[str, typer.Argument(help="An account such as telegram:111, or an id from `kith people`.")]
PersonOption = Annotated[
    str | None, typer.Option(help="An account, an id or a name. Default: the only person, or yourself.")
]


class ServerRole(StrEnum):
    GATEWAY = "gateway"
    WORKER = "worker"
    WEB = "web"


@app.callback(invoke_without_command=True)
def default(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """One assistant that a family, a team or a community shares.

    With no command: `serve` if a platform's token is set, and otherwise `chat`.
    """
    if version:
        print(f"Kith {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        run("cli.starting:serve_or_chat")


@app.command()
def chat() -> None:
    """Talk to Kith in this terminal."""
    run("cli.starting:start_chat")


@app.command()
def serve(
    role: Annotated[
        list[ServerRole] | None, typer.Option(help="Do only this part; may be repeated. Default: all.")
    ] = None,
) -> None:
    """Run on Telegram, Discord, Slack and Matrix, and serve the web page."""
    run("cli.serve:serve", set(role or ServerRole))


@app.command()
def web(person: PersonOption = None) -> None:
    """Print a link that signs someone in to the web page of a running `kith serve`."""
    run("cli.people:sign_in_link", person)


@app.command()
def setup() -> None:
    """Walk through tokens and the model, checking each."""
    run("cli.setup:setup")


@app.command()
def doctor() -> None:
    """Check everything, and name the fix for whatever is wrong."""
    run("cli.doctor:doctor")


@app.command("eval")
def evaluate(
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as one JSON object.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Run every case, and not a few of each job.")] = False,
) -> None:
    """Score the configured model on Kith's own jobs, on a scratch database."""
    run("cli.evaluate:evaluate", as_json, full)


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(help="JSON lines, or - for standard input.")],
    real_waits: Annotated[
        bool, typer.Option("--real-waits", help="Let background work wait as long as it does in service.")
    ] = False,
) -> None:
    """Play a scripted conversation on a scratch database and a simulated clock."""
    run("cli.replay:replay", file, real_waits)


@app.command()
def stats(days: Annotated[int, typer.Option(min=1, max=36500, help="How far back to look.")] = 30) -> None:
    """Show tokens, cost and task success."""
    run("cli.stats:stats", days)


@app.command()
def backup(file: Annotated[Path | None, typer.Argument(help="Default: kith-DATE.zip here.")] = None) -> None:
    """Save the whole database to a file. Kith may keep running."""
    run("cli.backup:backup", file)


@app.command()
def restore(
    file: Path, replace: Annotated[bool, typer.Option("--replace", help="Discard what the database holds.")] = False
) -> None:
    """Load a backup, and apply later erasures again. Stop Kith first."""
    run("cli.restore:restore_from", file, replace)


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="A file, a zip or a folder. The format is recognised.")],
    person: PersonOption = None,
    me: Annotated[str | None, typer.Option(help="Which speaker in the file is you: a name, an id or nobody.")] = None,
    learn: Annotated[bool | None, typer.Option(help="Have the model learn facts from it. Default: ask.")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        typer.Option(help="How to read a WhatsApp chat's dates, if they fit several orders.", case_sensitive=False),
    ] = None,
) -> None:
    """Bring in an export of ChatGPT, Claude, WhatsApp, Telegram, Slack, mem0 or Kith, MEMORY.md, or a calendar."""
    run("cli.transfer:import_file", file, person, me, learn, date_order)


@app.command()
def export(
    to: Annotated[Path | None, typer.Argument(help="A .zip, a .json or a folder. Default: a zip here.")] = None,
    person: PersonOption = None,
) -> None:
    """Write all of one person's data as JSON, Markdown and a calendar."""
    run("cli.transfer:export", to, person)


@app.command()
def dream(
    person: Annotated[str | None, typer.Option(help="Only this person. Default: everyone, and every room.")] = None,
) -> None:
    """Tidy memory, and publish each wiki to its Git folder."""
    run("cli.dream:dream", person)


@app.command()
def mcp(
    person: PersonOption = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Offer no tool that changes anything.")] = False,
) -> None:
    """Serve one person's memory and reminders to other AI tools, over MCP on standard input and output."""
    run("mcp:mcp", person, read_only)


@people.callback(invoke_without_command=True)
def list_people(context: typer.Context) -> None:
    """List people and rooms, or manage who is let in."""
    if context.invoked_subcommand is None:
        run("cli.people:show")


@people.command()
def invite() -> None:
    """Print an invitation code."""
    run("cli.people:invite")


@people.command()
def admit(
    who: PersonArgument, owner: Annotated[bool, typer.Option("--owner", help="Make them an owner too.")] = False
) -> None:
    """Let an account or a room in, or back in."""
    run("cli.people:admit", who, owner)


@people.command()
def remove(
    who: PersonArgument, erase: Annotated[bool, typer.Option("--erase", help="Also erase all their data.")] = False
) -> None:
    """Shut someone out, or close a room."""
    run("cli.people:remove", who, erase)


def main() -> None:
    app()
