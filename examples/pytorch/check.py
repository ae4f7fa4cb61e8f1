"""Compares what run.sh has built in the working folder with the same model in PyTorch."""

import re
import subprocess
import sys
from pathlib import Path

import composite
import gpt2
import numpy as np
import resnet50
import torch
import transformers
from PIL import Image

PROMPTS = [
    "The old carpenter said that",
    # Longer than one chunk of the prefill.
    "A mortise and tenon joint connects two pieces of wood. It's been used for 7,000 years,  and "
    "it isn't hard to cut (if you're patient).\n\nBefore you begin, make sure that you have",
]


def run(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_guide() -> None:
    """Saves the guide's files and runs its commands, except the first, which install packages."""
    start = Path(__file__).parents[2] / "docs/start"
    page = (start / "pytorch.md").read_text()
    # The guide takes main.c from the quick start, and replaces its export.py.
    pages = (start / "quickstart.md").read_text() + page
    for text, name in re.findall(r"^```\w+\n((?://|#) (\S+)\n.*?)^```", pages, re.M | re.S):
        Path(name).write_text(text)
    _, *sessions = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    for session, rows in zip(sessions, (1, 3), strict=True):
        # The first row is PyTorch's.
        numbers = re.findall(r"-?\d+\.\d+", run("sh", "-ec", session))
        expected, *results = np.array(numbers, float).reshape(1 + rows, 2)
        np.testing.assert_allclose(results, [expected] * rows, rtol=0, atol=1e-5)
    print("The guide's programs agree with PyTorch.")


def check_resnet50() -> None:
    run("./classify", "resnet50.labels", "cat.ppm", "cat.logits")
    processor = transformers.AutoImageProcessor.from_pretrained(resnet50.MODEL)
    pixels = processor(Image.open("cat.ppm"), do_resize=False, return_tensors="pt").pixel_values
    logits, expected = np.fromfile("cat.logits", np.float32), resnet50.Classifier()(pixels)[0]
    np.testing.assert_allclose(logits, expected.numpy(), rtol=0, atol=1e-3, strict=True)
    print(f"ResNet-50's logits are within {abs(logits - expected.numpy()).max():.1e} of PyTorch's.")


def check_gpt2() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(gpt2.MODEL)
    model = transformers.GPT2LMHeadModel.from_pretrained(gpt2.MODEL)
    for prompt in PROMPTS:
        inputs = tokenizer(prompt, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=32, do_sample=False)[0]
        np.testing.assert_equal(len(tokens), inputs.input_ids.shape[1] + 32)
        expected = tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        np.testing.assert_equal(run("./generate", "gpt2.vocabulary", prompt), expected + "\n")
    print(f"GPT-2's 32 tokens are PyTorch's, for each of {len(PROMPTS)} prompts.")


def check_composite() -> None:
    # The result would be the same if the kernel were passed over.
    kernel = "example.rms_norm=rms_norm.so:RmsNorm"
    report = run("tenon", "inspect", "block.mlirbc", "--kernel", kernel)
    if "RmsNorm" not in report:
        sys.exit(f"error: the kernel does not handle the composite:\n{report}")
    block, x = composite.make_block()
    np.save("x.npy", x.numpy())
    run("tenon", "run", "block.so", "--input", "x.npy", "--output", "y.npy")
    np.testing.assert_allclose(np.load("y.npy"), block(x).numpy(), rtol=0, atol=1e-5, strict=True)
    print("The model with the kernel agrees with PyTorch.")


CHECKS = {
    "guide": check_guide,
    "resnet50": check_resnet50,
    "gpt2": check_gpt2,
    "composite": check_composite,
}

if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    with torch.no_grad():
        CHECKS[sys.argv[1]]()
