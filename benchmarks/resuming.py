"""How long a file or an import stands still when Kith is killed in the middle of one of its transactions."""

import asyncio
import time
from datetime import datetime, timedelta

from benchmarks.serving import serving
from tests.stand_ins.platform import File

_START = datetime(2025, 1, 13)
_DOCUMENT = "\n\n".join(f"Clause {n}. The supplier delivers {n} crates to the depot on request." for n in range(20_000))
_CHAT = "\n".join(
    f"{_START + timedelta(minutes=n):%d/%m/%Y, %H:%M} - {'Bo' if n % 2 else 'Person0'}: parcel {n} has come"
    for n in range(8000)
)


async def measure(file: File, collection: str, done: str) -> None:
    async with serving(1, KITH_MODEL="none") as rig:
        said: list[tuple[float, str]] = []
        rig.on_message = lambda _, text, at: said.append((at, text))
        await rig.telegram.say(person := rig.people[0], "", file=file)
        writing = [{"$currentOp": {}}, {"$match": {"transaction": {"$exists": True}, "command": {"$exists": True}}}]
        while collection not in str(await (await rig.store.client.admin.aggregate(writing)).to_list()):
            for sent in (each for each in rig.telegram.sent if "Person0" in each.buttons):
                await rig.telegram.press(person, sent, "Person0")
                sent.buttons.clear()
        await rig.kith.kill()
        killed, earlier = time.time(), len(said)
        await rig.kith.start()
        while not any(done in text for _, text in said[earlier:]):
            await asyncio.sleep(0.1)
        print(
            file.name,
            *(f"  {at - killed:.0f} s after the kill: {text[:70]!r}" for at, text in said[earlier:]),
            sep="\n",
        )


async def main() -> None:
    await measure(File("contract.txt", _DOCUMENT.encode()), "passages", "Saved")
    await measure(File("WhatsApp Chat with Bo.txt", _CHAT.encode()), "catalogue", "Imported")


if __name__ == "__main__":
    asyncio.run(main())
