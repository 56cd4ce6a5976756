"""Pictures come back once, as PNG blocks and as files."""

import base64
import subprocess
from pathlib import Path

from sage_support import SageTest, new_folder, real_environment
from support import LAUNCH

PYPLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2, 4])\n"


class Pictures(SageTest):
    def test_each_picture_comes_back_once(self):
        cases = {
            "plot(sin(x), (x, 0, 6))": 1,
            "plot3d(lambda u, v: u*v, (0, 1), (0, 1))": 1,
            "sphere().show(viewer='threejs')": 1,
            "show(plot(x))\nplot(x^2).show()": 2,
            "p = plot(x)\np.show()\np": 1,
            "graphs.CycleGraph(5).show()": 1,
            "graphics_array([plot(x), plot(-x)])": 1,
            "plot(x).save('a.png')": 1,
            "p = plot(x)\np.save('a.png')\np": 1,
            "plot(x).save('a.pdf')": 1,
            "animate([plot(k*x) for k in [1, 2]])": 1,
            PYPLOT + "plt.show()": 1,
            PYPLOT + "plt.gcf()": 1,
            PYPLOT + "plt.savefig('a.jpg', dpi=50r)\nplt.show()": 1,
            PYPLOT + "plt.savefig('a.png')\nplt.title('more')\nplt.show()": 2,
            "p = plot(x)": 0,
        }
        for code, count in cases.items():
            with self.subTest(code=code):
                reply = self.client.start(code=code).result()
                result = reply.structured_content
                self.assertTrue(result["ok"], result)
                files = [Path(image["path"]).read_bytes() for image in result.get("images", [])]
                self.assertEqual([data[:4] for data in files], [b"\x89PNG"] * count, result)
                self.assertEqual(
                    [base64.b64decode(block.data) for block in reply.content[1:]], files
                )

    def test_count_and_size_are_bounded(self):
        code = """
            import numpy, PIL.Image
            for k in range(10):
                noise = numpy.random.randint(0r, 255r, (900r, 900r, 3r), dtype='uint8')
                PIL.Image.fromarray(noise).save(f'{k}.png')"""
        reply = self.client.start(code=code).result()
        notes = " ".join(reply.structured_content["notes"])
        self.assertLess(len(reply.model_dump_json()), 8 << 20)
        self.assertIn("scaled down", notes)
        self.assertIn("2 more picture(s) were left out", notes)

    def test_a_picture_shown_before_a_timeout_comes_back(self):
        result = self.client.run("point((0, 0)).show()\nfactor(2^1277 - 1)", timeout_seconds=4)
        self.assertEqual((result["error"]["kind"], len(result["images"])), ("timeout", 1))

    def test_show_prints_a_formula_readably(self):
        self.assertEqual(self.client.run("show(x^2/2)")["stdout"], "1/2*x^2\n")

    def test_run_copies_pictures(self):
        folder = new_folder() / "new"
        command = [LAUNCH, "run", "--images", str(folder), "plot(x)"]
        subprocess.run(command, env=real_environment(), check=True, capture_output=True)
        self.assertEqual([path.read_bytes()[:4] for path in folder.iterdir()], [b"\x89PNG"])
