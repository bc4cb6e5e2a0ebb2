"""A company's package registry on loopback, with one small package of each kind."""

import io
import json
import tarfile
import zipfile
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

DEBIANS_MAVEN_REPO = Path("/usr/share/maven-repo")


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


class Company:
    def __init__(self, folder):
        self.folder, self.url, self.downloads, self.sign_ins = folder, "", [], []
        folder.mkdir()

    def handler(self):
        company = self

        class Handler(SimpleHTTPRequestHandler):
            def __init__(self, *arguments):
                super().__init__(*arguments, directory=company.folder)

            def log_request(self, code="-", size="-"):
                company.sign_ins += self.headers.get_all("Authorization", [])
                if code == 200 and self.command == "GET" and self.path.endswith((".tgz", ".whl", ".jar")):
                    company.downloads.append(self.path)

            def log_message(self, *_):
                pass

        return Handler

    def npm(self):
        manifest = {"name": "acme-tax", "version": "1.0.0"}
        with tarfile.open(put(self.folder / "npm/acme-tax-1.0.0.tgz", b""), "w:gz") as archive:
            for name, text in {"package.json": json.dumps(manifest), "index.js": "exports.rate = 20\n"}.items():
                entry = tarfile.TarInfo(f"package/{name}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        versions = {"1.0.0": manifest | {"dist": {"tarball": f"{self.url}/npm/acme-tax-1.0.0.tgz"}}}
        listing = {"name": "acme-tax", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        put(self.folder / "npm/acme-tax", json.dumps(listing | {"time": {"1.0.0": "2020-01-01T00:00:00Z"}}))
        return f"{self.url}/npm/"

    def python(self):
        about = "acme_tax-1.0.dist-info"
        files = {
            "acme_tax.py": "RATE = 20\ndef main():\n    print(RATE)\n",
            f"{about}/METADATA": "Metadata-Version: 2.1\nName: acme-tax\nVersion: 1.0\n",
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{about}/entry_points.txt": "[console_scripts]\nacme-tax = acme_tax:main\n",
        }
        files[f"{about}/RECORD"] = "".join(f"{name},,\n" for name in (*files, f"{about}/RECORD"))
        with zipfile.ZipFile(put(self.folder / "python/acme-tax/acme_tax-1.0-py3-none-any.whl", b""), "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)
        return f"{self.url}/python/"

    def maven(self):
        (self.folder / "maven").symlink_to(DEBIANS_MAVEN_REPO)
        return f"{self.url}/maven/"
