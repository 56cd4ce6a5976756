"""Machines that aren't this one: their cgroups, apps and network disks are laid out in a folder."""

import contextlib
import os
import sqlite3
import subprocess
import sys
import unittest
from types import SimpleNamespace
from unittest import mock

from support import ExecutorTest, Scratch, write_fake_sage

from sagemath_mcp.engine.sage import locate
from sagemath_mcp.history import store
from sagemath_mcp.history.reader import HistoryReader
from sagemath_mcp.values.settings import Settings, usable_memory_bytes


class Cgroups(Scratch, unittest.TestCase):
    def usable(self, memberships, limits):
        files = {f"sys/fs/cgroup/{path}": text for path, text in limits.items()}
        for path, text in {"proc/self/cgroup": memberships, **files}.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_text(f"{text}\n")
        return usable_memory_bytes(self.folder)

    def test_the_least_limit_above_us(self):
        limits = {
            "slurm/memory.max": 9000,
            "slurm/job/memory.max": 5000,
            "slurm/job/step/memory.max": "max",
            "other/memory.max": 1,
        }
        self.assertEqual(self.usable("0::/slurm/job/step", limits), 5000)

    def test_the_first_version(self):
        limits = {"memory/job/memory.limit_in_bytes": 7000, "memory/other/memory.limit_in_bytes": 1}
        self.assertEqual(self.usable("5:cpu:/other\n4:memory,hugetlb:/job\n0::/", limits), 7000)

    def test_a_container_that_sees_only_its_own(self):
        self.assertEqual(self.usable("0::/docker/abc", {"memory.max": 3000}), 3000)


class Apps(Scratch, unittest.TestCase):
    def test_the_newest_is_found_in_either_layout(self):
        os.environ.update(SAGE_EXECUTABLE="", PATH=str(self.folder))
        self.enterContext(
            mock.patch.multiple(locate, _APP_FOLDERS=("~/Applications",), _USUAL_PLACES=())
        )
        for version, place in (("9-8", "venv"), ("10-9", "local"), ("10-10", "local")):
            app = self.folder / f"Applications/SageMath-{version}.app"
            sage = write_fake_sage(
                app / f"Contents/Frameworks/Sage.framework/Versions/Current/{place}/bin/sage"
            )
            self.assertEqual(locate.find_sage(Settings()), sage)


class History(ExecutorTest):
    async def store(self, *codes, kind="ext4", **arguments):
        mounts = [
            SimpleNamespace(mountpoint="/", fstype="ext4"),
            SimpleNamespace(mountpoint=str(self.folder), fstype=kind),
        ]
        with mock.patch("psutil.disk_partitions", return_value=mounts):
            sage = await self.open()
            for code in codes:
                await sage.execute(code, **arguments)
            await sage.__aexit__()

    def connect(self):
        return contextlib.closing(sqlite3.connect(self.home / "history.sqlite"))

    def stored(self):
        reader = HistoryReader(self.home)
        return [reader.record(summary.id).call.code for summary in reader.new_summaries()]

    async def test_once_seen_over_a_network_it_has_no_log_in_shared_memory(self):
        for kind, mode in (("ext4", "wal"), ("nfs4", "delete"), ("ext4", "delete")):
            await self.store(repr(mode), kind=kind)
            with self.connect() as database:
                self.assertEqual(database.execute("PRAGMA journal_mode").fetchone(), (mode,))
        self.assertEqual(len(self.stored()), 3)

    async def test_a_log_that_another_host_may_be_using_is_not_written(self):
        await self.store("1")
        with self.connect() as elsewhere, self.assertLogs("sagemath_mcp") as logs:
            elsewhere.execute("SELECT * FROM calls").fetchall()
            await self.store("2", kind="nfs")
        self.assertEqual((self.stored(), "locked" in logs.output[0]), (["1"], True))

    async def test_it_can_be_read_after_a_writer_died_halfway(self):
        await self.store("1", kind="nfs")
        dying = (
            "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]); database.execute('PRAGMA cache_size = 1')\n"
            "database.execute('UPDATE calls SET record = zeroblob(1000000)'); os._exit(0)"
        )
        subprocess.run([sys.executable, "-c", dying, self.home / "history.sqlite"], check=True)
        self.assertTrue((self.home / "history.sqlite-journal").exists())
        self.assertEqual(self.stored(), ["1"])

    @unittest.skipUnless(sys.platform == "linux", "Other systems refuse such a name.")
    async def test_a_folder_whose_name_is_not_utf8(self):
        (odd := self.folder / os.fsdecode(b"caf\xe9")).mkdir()
        (link := self.folder / "link").symlink_to(odd)
        await self.store("1", "2", cwd=str(link))
        self.assertEqual(self.stored(), ["1", "2"])

    async def test_a_record_that_cannot_be_stored_costs_only_itself(self):
        with (
            mock.patch.object(store, "MAX_BYTES", 100_000),
            self.assertLogs("sagemath_mcp") as logs,
        ):
            await self.store("1", "print('x' * 80_000)", "3")
        self.assertEqual((self.stored(), len(logs.output)), (["1", "3"], 1))
