"""Making a Foundry the stand-in's GitHub App, as `foundry setup --app` would."""

from foundry_gh.github.app import PERMISSIONS
from tests.standin.app import APP_ID, pem, private_key


def become_the_app(foundry, *repos):
    foundry.home.mkdir(exist_ok=True)
    (foundry.home / "github-app.pem").write_text(pem(private_key()))
    foundry.env["GITHUB_APP_ID"] = str(APP_ID)
    foundry.env.pop("GH_TOKEN")
    foundry.github.app.permissions = PERMISSIONS
    return foundry.github.app.install(*repos)
