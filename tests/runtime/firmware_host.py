"""A host application, which `test_firmware.py` runs: BACKEND MODEL CACHE_DIR PICTURE...

It prints one JSON object, of what it saw.
"""

import gc
import json
import locale
import logging
import os
import random
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile


def global_state():
    umask = os.umask(0o022)
    os.umask(umask)
    return {
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "umask": umask,
        "locale": locale.setlocale(locale.LC_ALL),
        "signals": [signal.getsignal(each) for each in signal.valid_signals()],
        "affinity": os.sched_getaffinity(0),
        "subnormals": (np.float32([1e-38]) / 4).item(),
        "interpreter": (sys.path[:], sys.stdout, sys.stderr, sys.excepthook, gc.isenabled()),
        "threads": threading.enumerate(),
        "logging": (logging.root.level, logging.root.handlers[:]),
        "warnings": warnings.filters[:],
        "random": (random.getstate(), np.random.get_state()[1].tolist()),
        "numpy": (np.geterr(), np.get_printoptions()),
        "opencv": (cv2.getNumThreads(), cv2.useOptimized(), cv2.utils.logging.getLogLevel()),
        "pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, "HEIF" in Image.OPEN),
    }


def session(backend, model, cache_dir, *pictures):
    from dermtriage.runtime import Classifier, ImageError
    from dermtriage.runtime.selftest import selftest

    def answer(picture):
        try:
            return classifier.assess(picture).to_dict(arrays=True) | {"latency_ms": 0}
        except ImageError:
            return {"label": "error"}

    with Classifier(model or None, backend, cache_dir=cache_dir or None, threads=2) as classifier:
        selftest(classifier)
        alone = [answer(picture) for picture in pictures]
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(answer, pictures * 4))
        list(classifier.assess_many(pictures))
    labels = [each["label"] for each in alone]
    return {"backend": classifier.backend, "labels": labels, "same": together == alone * 4}


def main(backend, *arguments):
    machine = nullcontext()
    if backend == "tensorrt":
        from tests.standin.machine import standin

        machine = standin()
    with machine as trt:
        before = global_state()
        seen = session(backend, *arguments)
        after = global_state()
    [peak] = [line for line in Path("/proc/self/status").read_text().split("\n") if "VmHWM" in line]
    return seen | {
        "changed": [name for name in before if before[name] != after[name]],
        "imported": sorted({name.partition(".")[0] for name in sys.modules}),
        "peak_bytes": int(peak.split()[1]) * 1024,
        "builds": trt and trt.builds,
        "writable": os.access(".", os.W_OK),
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
