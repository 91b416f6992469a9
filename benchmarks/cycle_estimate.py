"""Estimates the cycles of firmware on a Cortex-M55, by pricing QEMU's trace with llvm-mca's model of that core.

A block is a run of instructions that QEMU translates together, and ends at a branch at the latest. The core overlaps
an instruction only with its neighbours, so a block is priced once for each block that comes before it. The model has
no waits for memory, no cost for a taken branch and none for the instructions of a hardware loop.
"""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cortex_m55 import emulate

CORE = ["--mcpu=cortex-m55", "thumbv8.1m.main-none-eabi"]
UNPRICED = re.compile(r"(le|letp|dls|dlstp|wls|wlstp|lctp)\b")
BRANCH = re.compile(r"(bl?|cbn?z|b(eq|ne|hs|lo|mi|pl|hi|ls|ge|lt|gt|le|vs|vc))(\.w)?\s")
PREDICATES = re.compile(r"(?:i|vps|vp)(t[te]*)[.\s]")  # the group has a letter for each instruction that follows


@dataclass
class Block:
    address: int
    function: str
    code: list[str]
    count: int = 0
    cycles: int = 0  # of all its runs together

    @property
    def instructions(self) -> int:
        return self.count * len(self.code)


def disassemble(firmware: Path) -> dict[int, tuple[str, list[str]]]:
    """The function and the code at each address. Predicated instructions stay with the one that announces them."""
    command = ["llvm-objdump-19", "-d", "--no-show-raw-insn", CORE[0], f"--triple={CORE[1]}", str(firmware)]
    listing: dict[int, tuple[str, list[str]]] = {}
    function, address, awaited = "", 0, 0
    for line in subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines():
        if label := re.match(r"[0-9a-f]+ <(.*)>:", line):
            function = label[1]
        elif instruction := re.match(r"\s*([0-9a-f]+):\s+([^<@]*)", line):
            text = instruction[2].strip()
            if awaited:
                awaited -= 1
            else:
                address, predicates = int(instruction[1], 16), PREDICATES.match(text + " ")
                awaited = len(predicates[1]) if predicates else 0
            listing.setdefault(address, (function, []))[1].append(text)
    return listing


def trace(firmware: Path, *flags: str) -> tuple[dict[str, Block], Counter[tuple[str, str]]]:
    """The blocks, and how often each follows each other one, from the start of `run_model` until `main` goes on."""
    listing, bare, log = disassemble(firmware), firmware.with_suffix(".bare"), firmware.with_suffix(".trace")
    subprocess.run(["arm-none-eabi-strip", firmware, "-o", bare], check=True)  # or each line would have a long name
    emulate(bare, *flags, "-d", "in_asm,exec,nochain", "-D", str(log)).check_returncode()
    blocks: dict[str, Block] = {}
    pairs: Counter[tuple[str, str]] = Counter()
    before, end = "", 0
    with log.open() as lines:
        for line in lines:
            if line.startswith("0x"):
                # QEMU cannot decode Helium, so its listing only tells where the next block ends.
                end = int(line[:10], 16) + 2 * len(line[13:22].split())
            elif line.startswith("Trace"):
                _, _, key, state = line.split(maxsplit=3)
                if end:
                    start = int(state.split("/")[1], 16)
                    code = [text for at in range(start, end, 2) if at in listing for text in listing[at][1]]
                    function = next(listing[at][0] for at in range(start, 0, -2) if at in listing)
                    blocks[key], end = Block(start, function, code), 0
                if before and blocks[key].function == "main":
                    break
                if before or "run_model" in blocks[key].function:
                    pairs[before or key, key] += 1
                    before = key
    log.unlink()
    return blocks, pairs


def for_mca(instruction: str) -> str:
    """A listing is straight, so a branch only takes its place in it. A call would be given 100 cycles."""
    if UNPRICED.match(instruction):
        return ""
    if BRANCH.match(instruction):
        instruction = re.sub(r"0x[0-9a-f]+$", ".", instruction)
    return re.sub(r"^blx?\s.*", "b .", instruction) + "\n"


def price(listings: list[list[str]]) -> list[int]:
    """The cycles of each listing. Each ends with a NOP, since llvm-mca drops an empty one."""
    source = "".join(f"# LLVM-MCA-BEGIN\n{''.join(map(for_mca, code))}nop\n# LLVM-MCA-END\n" for code in listings)
    command = ["llvm-mca-19", CORE[0], f"--mtriple={CORE[1]}", "--iterations=1", "--all-views=0", "--summary-view"]
    command.append("--skip-unsupported-instructions=lack-sched")  # such as the move of the float flags
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode or "error:" in done.stderr:
        raise RuntimeError(done.stderr[:2000])
    return [int(cycles) for cycles in re.findall(r"Total Cycles:\s+(\d+)", done.stdout)]


def profile(firmware: Path, *flags: str) -> list[Block]:
    """The blocks of one run, with their counts and estimated cycles. `flags` are for QEMU."""
    blocks, pairs = trace(firmware, *flags)
    alone = dict(zip(blocks, price([block.code for block in blocks.values()]), strict=True))
    together = price([blocks[before].code + blocks[key].code for before, key in pairs])
    for ((before, key), count), cycles in zip(pairs.items(), together, strict=True):
        blocks[key].count += count
        blocks[key].cycles += count * (cycles - alone[before])
    return [block for block in blocks.values() if block.count]
