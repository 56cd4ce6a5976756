"""One table of cases gives the same result objects through the server, the REPL and `run`."""

import json
import unittest
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from sage_support import launch, new_folder, real_environment
from support import RawServer

LIMITS = {
    "SAGEMATH_MCP_MAX_CODE_CHARS": "300",
    "SAGEMATH_MCP_MAX_STREAM_BYTES": "100",
    "SAGEMATH_MCP_MAX_RESULT_CHARS": "5000",
    "SAGEMATH_MCP_MAX_WORKER_JSON_BYTES": "10000",
    "SAGEMATH_MCP_MAX_MEMORY_MB": "600",
    "SAGEMATH_MCP_MAX_PROCESSES": "8",
    "SAGEMATH_MCP_MAX_DISK_MB": "5",
}


class Case(NamedTuple):
    code: str
    expected: dict  # By dotted path, so that three equal but wrong results don't pass.
    timeout: int = 100
    latex: bool = False


CASES = {
    "value": Case("print(2^3)\n1/3 + 1/6", {"stdout": "8\n", "latex": r"\frac{1}{2}"}, latex=True),
    "transcript": Case("sage: R.<t> = QQ[]\nsage: gcd(t^2 - 1, t + 1)\n0", {"result": "t + 1"}),
    "picture": Case("line([(0, 0), (1, 1)], axes=False)", {"images.0.mime_type": "image/png"}),
    "error": Case("n = 1\nn + y", {"error.type": "NameError", "error.line": 2}),
    "crash": Case("os.kill(os.getpid(), 9)", {"error.kind": "crash"}),
    "timeout": Case("sleep(600)", {"error.kind": "timeout"}, timeout=1),
    "text caps": Case(
        "print('o' * 500); print('e' * 500, file=sys.stderr); 10^6000",
        {f"{field}_truncated": True for field in ("stdout", "stderr", "result", "latex")},
        latex=True,
    ),
    "reply cap": Case("'\\U0001d54f' * 4000", {"result_chars": 4002, "result_truncated": True}),
    "memory cap": Case("held = b'x' * (700 << 20); sleep(600)", {"error.limit": "memory"}),
    "process cap": Case(
        "os.system('for n in $(seq 12); do sleep 600 & done; wait')", {"error.limit": "processes"}
    ),
    "disk cap": Case(
        "size = open('big', 'wb').write(bytes(9 << 20)); sleep(600)",
        {"error.limit": "disk", "error.line": 1},
    ),
    "code cap": Case("1" * 301, {"error.kind": "invalid"}),
    "empty": Case("", {"error.kind": "invalid"}),
    "not text": Case("'a\0'", {"error.kind": "invalid"}),
}


def through_server(environment):
    with RawServer(environment) as server:
        server.call("sage_info")
        return [
            server.reply(server.send(code=code, timeout_seconds=timeout, include_latex=latex))
            for code, _, timeout, latex in CASES.values()
        ]


def through_repl(environment, files):
    script = "".join(
        f":timeout {case.timeout}\n:latex {'on' if case.latex else 'off'}\n:load {file}\n:raw\n"
        for case, file in zip(CASES.values(), files, strict=True)
    )
    printed = printed_by(environment, "repl", input=script)
    starts = [index + 1 for index in range(len(printed)) if printed.startswith("\n{\n", index)]
    return [json.JSONDecoder().raw_decode(printed, start)[0] for start in starts]


def through_run(environment, case, file):
    flags = ["--timeout", str(case.timeout), *["--latex"] * case.latex]
    return json.loads(printed_by(environment, "run", "--json", "-f", str(file), *flags))


def printed_by(environment, *arguments, input=""):
    done = launch(environment, *arguments, input=input)
    assert done.stdout, (arguments, done.stderr)
    return done.stdout


def but_for_times_and_paths(result):
    result = json.loads(json.dumps(result))
    del result["elapsed_seconds"], result["queue_seconds"]
    for image in result.get("images", ()):
        del image["path"]
    error = result.get("error", {})
    if error.get("kind") == "timeout":  # These tell how much of the time went to Sage's start.
        error["message"] = error["message"].removesuffix(" Its code never ran.")
        for key in ("hint", "line", "traceback"):
            error.pop(key, None)
    return result


def at(value, path):
    for key in path.split("."):
        value = value[int(key) if key.isdigit() else key]
    return value


class FrontEndsAgreeTest(unittest.TestCase):
    maxDiff = None

    def test_the_three_front_ends_agree(self):
        environment, folder = real_environment(**LIMITS), new_folder()
        files = [folder / f"{name}.sage" for name in CASES]
        for file, case in zip(files, CASES.values(), strict=True):
            file.write_text(case.code)
        # The first plot in a new HOME builds the font cache, and says so on stderr.
        printed_by(environment, "run", CASES["picture"].code)
        with ThreadPoolExecutor(2) as pool:
            server = pool.submit(through_server, environment)
            repl = pool.submit(through_repl, environment, files)
            runs = list(pool.map(through_run, [environment] * len(files), CASES.values(), files))
        rows = zip(CASES.items(), server.result(), repl.result(), runs, strict=True)
        for (name, case), message, raw, run in rows:
            with self.subTest(case=name):
                reply = message["result"]
                result = but_for_times_and_paths(reply["structuredContent"])
                self.assertEqual({path: at(result, path) for path in case.expected}, case.expected)
                self.assertEqual(but_for_times_and_paths(raw["structuredContent"]), result)
                self.assertEqual(but_for_times_and_paths(run), result)
                self.assertEqual(raw.keys(), reply.keys())
                self.assertEqual(raw["isError"], reply["isError"])
                self.assertEqual(raw["content"][1:], reply["content"][1:])
