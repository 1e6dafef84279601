from watchoa_assets.core.chat import Turn
from watchoa_assets.evidence.conversations import Conversations, chained


def test_conversations_that_branch_keep_their_own_turns_and_make_each_once():
    first, second = ([Turn("user", text) for text in texts] for texts in ("abcd", "abxy"))
    ones, others = list(chained(first, None)), list(chained(second, None))
    conversations = Conversations([*ones, *others])
    for messages, turns, count in [(ones, first, 3), (others, second, 4), (ones, first, 4), (others, second, 1)]:
        assert conversations.turns(messages[count - 1].id) == tuple(turns[:count])
    assert conversations.turns(ones[-1].id)[1] is conversations.turns(others[-1].id)[1]
