"""From a voice note of about five seconds, as OGG/Opus, to its transcript: time and word errors.

    python -m benchmarks.voice [--model openai/whisper-tiny]

The notes are spoken by Piper, so they are cleaner than a phone's. Word errors here rank settings, and no more.
"""

import argparse
import asyncio
import re
import time
from statistics import mean, median

from rapidfuzz.distance import Levenshtein

from bot.features.media.speech import SpeechToText, TextToSpeech
from bot.infra.settings import Settings

NOTES = (
    "Remind me tomorrow morning to call the dentist and move my appointment.",
    "My daughter starts at her new school on Monday, so I will be late for work.",
    "Please add milk, bread, apples and washing powder to the shopping list.",
    "We moved to a flat near the river last month, and I cycle to the office now.",
    "What did I tell you about the restaurant that my brother liked so much?",
    "Every Friday evening, remind me to water the plants on the balcony.",
    "I am allergic to peanuts, so keep that in mind when you suggest a recipe.",
    "Cancel the reminder about the car, because I have already been to the garage.",
    "Can you find a train that gets me to the airport before the evening?",
    "The meeting with the landlord has moved from Tuesday to Thursday afternoon.",
)
ROUNDS = 3


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


async def main(model: str) -> None:
    settings = Settings(speech_model=model)
    ears, mouth = SpeechToText(settings), TextToSpeech(settings)
    notes = [await mouth.say(text, "en") for text in NOTES]
    await ears.transcribe("note.ogg", notes[0].content)
    times, errors = [], 0
    for text, note in list(zip(NOTES, notes, strict=True)) * ROUNDS:
        started = time.perf_counter()
        heard = await ears.transcribe(note.name, note.content)
        times.append(1000 * (time.perf_counter() - started))
        errors += Levenshtein.distance(words(text), words(heard))
    print(f"{model}: notes of {mean(note.seconds or 0 for note in notes):.1f} s")
    print(f"median {median(times):.0f} ms, slowest {max(times):.0f} ms")
    print(f"word errors {errors / ROUNDS / sum(len(words(text)) for text in NOTES):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=Settings().speech_model)
    asyncio.run(main(parser.parse_args().model))
