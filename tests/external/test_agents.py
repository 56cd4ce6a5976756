"""The real Codex and Gemini CLI, set up by `config`, with a scripted model and no way out."""

import base64
import io
import json
import os
import shutil
import sys
import unittest
from pathlib import Path

from external_support import LAUNCH, new_folder, output_of, real_environment
from PIL import Image
from scripted_model import PORT

PACKAGES = ("@openai/codex@0.177.3", "@google/gemini-cli@0.72.0")
MODEL = f"http://127.0.0.1:{PORT}"
CODE = "show(plot(sin)); factor(2^64 + 1)"
VALUE = "274177 * 67280421310721"

CODEX_SETTINGS = f"""\
model = "scripted"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "{MODEL}/v1"
wire_api = "responses"

"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}


class Agents(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        packages = new_folder()
        output_of("npm", "install", "--prefix", packages, *PACKAGES)
        cls.programs = packages / "node_modules" / ".bin"

    def setUp(self):
        self.home = new_folder()

    def configuration(self, client):
        """What `config` prints, for a machine so busy that the server takes seconds to start."""
        printed = output_of(LAUNCH, "config", client, env=real_environment())
        (slow := self.home / "slow").write_text(f'#!/bin/sh\nsleep 5\nexec "{LAUNCH}" "$@"\n')
        slow.chmod(0o755)
        self.assertIn(LAUNCH, printed)
        return printed.replace(LAUNCH, str(slow))

    def converse(self, arguments, program, *flags, **variables):
        """Return the model's two requests: the first turn, and the one with the tool's reply."""
        path = f"{Path(shutil.which('node')).parent}:{os.defpath}"
        isolated = (
            "unshare",
            "--map-root-user",
            "--net",
            sys.executable,
            Path(__file__).with_name("scripted_model.py"),
        )
        printed = output_of(
            *isolated,
            json.dumps(arguments),
            self.programs / program,
            *flags,
            env=real_environment(HOME=str(self.home), PATH=path, **variables),
        )
        requests = json.loads(printed)
        self.assertIn("sage_execute", json.dumps(requests[0]["tools"]))
        self.assertEqual(len(requests), 2)
        return requests

    def assertIsAPlot(self, encoded):
        picture = Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB")
        self.assertIn((0, 0, 255), [colour for _, colour in picture.getcolors(1 << 16)])

    def test_codex(self):
        (self.home / ".codex").mkdir()
        (self.home / ".codex" / "config.toml").write_text(
            CODEX_SETTINGS
            + self.configuration("codex").replace(
                "\nrequired", '\ndefault_tools_approval_mode = "approve"\nrequired'
            )
        )
        _, second = self.converse(
            {"code": CODE, "session": None}, "codex", "exec", "--skip-git-repo-check", "Go."
        )
        (reply,) = (
            entry["output"] for entry in second["input"] if entry["type"] == "function_call_output"
        )
        self.assertIn(VALUE, "".join(part.get("text", "") for part in reply))
        (picture,) = (part["image_url"] for part in reply if part["type"] == "input_image")
        self.assertIsAPlot(picture.partition("base64,")[2])

    def test_gemini(self):
        (self.home / ".gemini").mkdir()
        settings = GEMINI_SETTINGS | json.loads(self.configuration("gemini"))
        (self.home / ".gemini" / "settings.json").write_text(json.dumps(settings))
        _, second = self.converse(
            {"code": CODE, "wait_for_previous": True},
            *("gemini", "--yolo", "--model", "gemini-2.5-pro", "--prompt", "Go."),
            GOOGLE_GEMINI_BASE_URL=MODEL,
            GEMINI_API_KEY="none",
        )
        parts = second["contents"][-1]["parts"]
        self.assertIn(VALUE, parts[0]["functionResponse"]["response"]["output"])
        (picture,) = (part["inlineData"]["data"] for part in parts if "inlineData" in part)
        self.assertIsAPlot(picture)
