"""examples/keyword_spotter, from WAV files to words: on the host, and on the emulated Cortex-M55."""

import struct
import subprocess
import sys
import wave

import cortex_m55
import pytest
from harness import ROOT

EXAMPLE = ROOT / "examples/keyword_spotter"
PCM_GUID = bytes.fromhex("0100000000001000800000aa00389b71")


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)


def fmt(tag=1, channels=1, rate=16000, bits=16, more=b""):
    block = channels * bits // 8
    return chunk(b"fmt ", struct.pack("<HHIIHH", tag, channels, rate, rate * block, block, bits) + more)


def extensible(tag):
    return fmt(0xFFFE, more=struct.pack("<HHIB", 22, 16, 4, tag) + PCM_GUID[1:])


def riff(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))


@pytest.fixture(scope="module")
def spoken(shared):
    def samples(word):
        with wave.open(str(shared / f"audio/{word}.wav")) as file:
            return file.readframes(file.getnframes())

    return {word: samples(word) for word in ("yes", "no")}


@pytest.fixture
def spot(shared, tmp_path):
    def run(*files):
        for index, file in enumerate(files):
            (tmp_path / f"{index}.wav").write_bytes(file)
        paths = [tmp_path / f"{index}.wav" for index in range(len(files))]
        return subprocess.run([ROOT / "build/examples/keyword-spotter", *paths], capture_output=True, text=True)

    return run


def test_words_are_recognised_whatever_came_before(shared, spot):
    yes, no = ((shared / f"audio/{word}.wav").read_bytes() for word in ("yes", "no"))
    lines = spot(yes, no, riff(fmt(), chunk(b"data", bytes(32000))), no, yes).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["yes", "no", "silence", "no", "yes"]
    assert lines == lines[::-1]


def test_files_as_recorders_save_them(spoken, spot):
    data = chunk(b"data", spoken["yes"])
    files = [
        riff(fmt(), data),
        riff(fmt(more=bytes(2)), chunk(b"fact", bytes(4)), data),
        riff(chunk(b"JUNK", bytes(27)), extensible(1), chunk(b"LIST", b"INFOISFT\5\0\0\0data\0"), data),
        riff(data, fmt()),
        riff(fmt(), data, chunk(b"id3 ", b"tag", size=999)),
        riff(fmt(), chunk(b"data", spoken["yes"] + b"\0")),
        riff(fmt(), chunk(b"data", spoken["yes"], size=0xFFFFFFFF)),
    ]
    done = spot(*files)
    assert done.stdout.startswith("yes") and done.stderr == ""
    assert done.stdout.splitlines() == done.stdout.splitlines()[:1] * len(files)


@pytest.mark.parametrize("word", ["yes", "no"])
def test_shorter_and_longer_recordings(spoken, spot, word):
    clips = [spoken[word][:28000], bytes(41000) + spoken[word] + bytes(50000)]
    lines = spot(*(riff(fmt(), chunk(b"data", clip)) for clip in clips)).stdout.splitlines()
    assert [line.split()[0] for line in lines] == [word, word]


DATA = chunk(b"data", bytes(64))
REFUSALS = {
    "sample rate is 44100 Hz, and must be 16000 Hz": riff(fmt(rate=44100), DATA),
    "it has 2 channels": riff(fmt(channels=2), DATA),
    "have 24 bits": riff(fmt(bits=24), DATA),
    "are floats": riff(extensible(3), DATA),
    "are mu-law": riff(fmt(tag=7, bits=8), DATA),
    "format tag 85": riff(fmt(tag=85), DATA),
    "format chunk is missing": riff(DATA),
    "or too short": riff(fmt(tag=0xFFFE), DATA),
    "no samples": riff(fmt()),
    "cut short: a chunk has 54 of its 64 bytes": riff(fmt(), DATA)[:-10],
    "a chunk has 0 of its 4294967295 bytes": riff(chunk(b"LIST", b"", size=0xFFFFFFFF)),
    "it is a RF64 file": b"RF64" + riff(fmt(), DATA)[4:],
    "not a WAV file": b"ID3",
}


@pytest.mark.parametrize("words", REFUSALS)
def test_other_files_get_a_message(spot, words):
    done = spot(REFUSALS[words])
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr


def test_the_cortex_m55_hears_what_the_host_does(shared, spot, tmp_path):
    models = {"front_end": "coverage/audio_front_end/model.tflite", "classifier": "audio/micro_speech.tflite"}
    for name, path in models.items():
        subprocess.run([sys.executable, ROOT / "tools/embed.py", shared / path, tmp_path / f"{name}.inc"], check=True)
    flags = ["-Os", "-g", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-I", tmp_path, "-c"]
    sources = [EXAMPLE / f"{name}.cpp" for name in ("firmware", "spotter", "wav")]
    subprocess.run([*cortex_m55.compiler("g++", tmp_path), *flags, *sources], cwd=tmp_path, check=True)
    cortex_m55.link(list(tmp_path.glob("*.o")), tmp_path / "firmware")
    for word in ("yes", "no"):
        file = shared / f"audio/{word}.wav"
        done = cortex_m55.emulate(tmp_path / "firmware", "-device", f"loader,file={file},addr=0x68000000")
        assert (done.returncode, done.stderr.split()[0]) == (0, word)
        assert done.stderr == spot(file.read_bytes()).stdout
