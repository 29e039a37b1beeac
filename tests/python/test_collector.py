import subprocess
import sys


def test_the_works_own_garbage_is_still_collected():
    code = """
import gc, weakref
from residlens.cli.collector import spare_imports
spare_imports()
import asyncio
gc.collect()
assert gc.get_freeze_count()
class Cycle: pass
one = Cycle(); one.itself = one; seen = weakref.ref(one)
gc.collect(); del one; gc.collect()
assert seen() is None
"""
    subprocess.run([sys.executable, "-c", code], check=True)
