"""Runs definitions in this process, and reads what Dagster recorded."""

import dagster as dg

from watchoa_assets.core.project import load_project
from watchoa_assets.defs.instance import open_instance


def instance_of(folder):
    return open_instance(load_project(folder))


def materialize(definitions, instance, *assets, partition=None, backfill=None, **options):
    return dg.materialize(
        list(definitions.assets),
        selection=[dg.AssetKey.from_user_string(each) for each in assets],
        resources=definitions.resources,
        instance=instance,
        partition_key=partition,
        tags={"dagster/backfill": backfill} if backfill else None,
        **options,
    )


def tick(definitions, instance, name):
    context = dg.build_sensor_context(instance, definitions=definitions, resources=definitions.resources)
    with context:
        return definitions.resolve_sensor_def(name).evaluate_tick(context)


def latest(instance, asset, partition=None):
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[partition] if partition else None)
    return next((each.asset_materialization for each in instance.fetch_materializations(wanted, 1).records), None)


def shown(materialization):
    return {
        name: [record.data for record in each.records] if isinstance(each, dg.TableMetadataValue) else each.value
        for name, each in materialization.metadata.items()
    }


def checks_in(events):
    found = (each.event_specific_data for each in events if each and each.event_type_value == "ASSET_CHECK_EVALUATION")
    return {each.check_name + f"[{each.partition}]" * bool(each.partition): each for each in found}
