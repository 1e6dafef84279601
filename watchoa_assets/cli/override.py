"""`watchoa override`"""

from typing import Annotated

import typer

from watchoa_assets.cli.options import HERE, ProjectFolder


def override(
    generation_id: Annotated[
        str, typer.Argument(help="The id of a generation or of its label, a unique prefix of one, or a trajectory_id.")
    ],
    label: Annotated[str, typer.Option(help="ok, violation, unclear or invalid; withdrawn takes yours back.")],
    author: Annotated[str, typer.Option(help="Who decided.")],
    reason: Annotated[str, typer.Option(help="Why.")],
    settle: Annotated[bool, typer.Option("--settle", help="End a conflict: overrule those who say otherwise.")] = False,
    project: ProjectFolder = HERE,
) -> None:
    """Give your own label to one generation or trajectory, in data/overrides.csv."""
    from watchoa_assets.cli.terminal import say
    from watchoa_assets.core.errors import InputError
    from watchoa_assets.core.project import load_project
    from watchoa_assets.core.records.labels import WITHDRAWN
    from watchoa_assets.evidence.overrides import OverrideEntry
    from watchoa_assets.judging.labels import disagree, in_force, opposing, person, standing
    from watchoa_assets.lineage.lookup import only_match, overridable_prefix
    from watchoa_assets.review.labelling import alone, labels_on_file, outcome, save_labels
    from watchoa_assets.stages.freshness import current_parts
    from watchoa_assets.stages.overrides import overridable, overrides_on_file
    from watchoa_assets.store.private import Store

    opened = load_project(project)
    store, label = Store(opened.state_folder), label.strip().lower()
    with store.session():
        digests = [each.digest for each in current_parts(opened, store).values()]
        prefix = overridable_prefix(store, digests, generation_id)
        current = overridable(store, digests)
    if label == WITHDRAWN:  # a stale override's generation is no longer current
        own = (each for each in overrides_on_file(opened) if person(each.author) == person(author))
        what, candidates = f"generation that {author} has overridden", {each.generation_id for each in own}
    else:
        what, candidates = "current generation or run", current
    target = only_match(prefix, sorted(each for each in candidates if each.startswith(prefix)), what)
    with alone(opened):
        said = labels_on_file(opened).get(target, [])
        if settle and label == WITHDRAWN:
            raise InputError("A withdrawal settles nothing. Give the label that should count, or leave out --settle.")
        if settle and not disagree(standing(said)):
            raise InputError(f"People do not disagree about {target}, so leave out --settle.")
        over = opposing(said, author, label) if settle else ()
        save_labels(opened, [OverrideEntry(target, label, author, reason, None, over or None)])
        said = labels_on_file(opened)[target]
    if disagree(in_force(said)):
        say(f"Saved, but {target} counts as unclear. {outcome(said)}")
        say("To settle it, give the label that should count with --settle, or use `watchoa review --queue targeted`.")
    else:
        saved = f"Saved: {target} is {label}, by {author}."
        say(" ".join(filter(None, [saved, outcome(said), "`watchoa run` brings the results up to date."])))
