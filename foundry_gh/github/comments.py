"""Reading the comments of an issue or a PR. A crowd's comments are paged through once, and then remembered."""

from foundry_gh.core.snapshot import Comment
from foundry_gh.core.trust import by_outsider

from .client import PAGE, Client, Json
from .documents import document
from .people import People
from .querying import AnswerItem, with_all_pages


def all_comments(client: Client, people: People, node_id: str, first_page: Json) -> tuple[Comment, ...]:
    known = client.known_comments.get(node_id, ())
    if first_page["pageInfo"]["hasNextPage"] and (comments := _updated(client, people, node_id, known)):
        return comments
    return people.comments(with_all_pages(client, {"id": node_id, "comments": first_page})["comments"]["nodes"])


def _updated(client: Client, people: People, node_id: str, known: tuple[Comment, ...]) -> tuple[Comment, ...]:
    """Read in one request the newest page and each older comment that counts. Empty if that would leave a gap."""
    outsiders = {each.id: each for each in known if not each.by_viewer and by_outsider(each)}
    counting = [each.id for each in known if each.id not in outsiders]
    if not outsiders or len(counting) > PAGE:
        return ()
    answer = client.graphql(document("NewestComments"), {"id": node_id, "counting": counting})
    newest = AnswerItem(*answer, "node").whole()["comments"]["nodes"]
    ids = [each.id for each in known]
    if not newest or newest[0]["id"] not in ids:
        return ()
    items = (AnswerItem(*answer, "counting", n) for n in range(len(counting)))
    nodes = [item.whole() for item in items if not item.gone]
    nodes += [node for node in newest if node["id"] not in outsiders]
    comments = outsiders | {comment.id: comment for comment in people.comments(nodes)}
    order = [*ids[: ids.index(newest[0]["id"])], *(node["id"] for node in newest)]
    return tuple(comments[each] for each in order if each in comments)
