"""Time `serflow predict` on one clip from a cold start, and on long continuous speech.

    python benchmarks/prediction.py EMODB_DIRECTORY

Targets on 2 cores: one clip in about 1 s and under 400 MB; an hour in under 120 s, with the
memory of ten minutes.
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

import soundfile
from harness import time_command

from serflow import audio

SAMPLE_RATE = 16_000


def write_speech(path, clips, minutes):
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1) as file:
        for clip in itertools.cycle(clips):
            file.write(audio.load_audio(clip, SAMPLE_RATE))
            if file.frames >= 60 * minutes * SAMPLE_RATE:
                break


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    clips = audio.find_audio_files(parser.parse_args().directory.resolve())
    with tempfile.TemporaryDirectory() as directory:

        def print_timing(name, path, repeat_count=1):
            command = sys.executable, "-m", "serflow", "predict", path
            timings = sorted(time_command(directory, *command) for _ in range(repeat_count))
            seconds, cpu_seconds, megabytes = timings[repeat_count // 2]
            print(f"{name}: {seconds:.2f} s, {cpu_seconds:.2f} CPU seconds, {megabytes:.0f} MB")

        print_timing("one clip", clips[0], repeat_count=5)
        for minutes in (10, 60):
            write_speech(path := Path(directory, "long.wav"), clips, minutes)
            print_timing(f"{minutes} minutes", path)


if __name__ == "__main__":
    main()
