import errno
import shutil
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader
from ruamel.yaml import YAML
from support.bags import SECOND, Rig, build, by_topic

from bo_tuner.protocol import wire
from bo_tuner.recording.bags import BagWriter
from bo_tuner.recording.recorded_trials import read_records
from bo_tuner.recording.topics import bag_folder, statuses
from bo_tuner.system import log

# What `convert<BagMetadata>::decode` reads at version 9, in rosbag2_storage/yaml.hpp on the jazzy branch.
JAZZY_KEYS = {
    *("version", "storage_identifier", "duration", "starting_time", "message_count", "topics_with_message_count"),
    *("relative_file_paths", "compression_format", "compression_mode", "files", "custom_data", "ros_distro"),
}
JAZZY_TOPIC_KEYS = {"name", "type", "serialization_format", "offered_qos_profiles", "type_description_hash"}


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(log, "warning", lambda text, *values: said.append(text % values))
    return said


def results_in(folder):
    return [wire.decode_result(statuses(message)) for message in by_topic(folder)["/bo_tuner/result"]]


def test_a_bag_has_rosbag2s_metadata_and_two_other_readers_decode_it(tmp_path):
    with Rig(tmp_path) as rig:
        rig.run(np.sin)
    folder = bag_folder(tmp_path, 1)
    metadata = YAML(typ="safe").load(folder / "metadata.yaml")["rosbag2_bagfile_information"]
    assert set(metadata) == JAZZY_KEYS
    assert (metadata["version"], metadata["storage_identifier"]) == (9, "mcap")
    assert all(set(topic["topic_metadata"]) == JAZZY_TOPIC_KEYS for topic in metadata["topics_with_message_count"])
    with (folder / metadata["relative_file_paths"][0]).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        decoded = list(reader.iter_decoded_messages())
        (inner,) = reader.iter_metadata()
        assert reader.get_header().profile == "ros2"
    assert (inner.name, YAML(typ="safe").load(inner.metadata["serialized_metadata"])) == ("rosbag2", metadata)
    assert {frozenset(each.channel.metadata) for each in decoded} == {
        frozenset({"offered_qos_profiles", "topic_type_hash"})
    }
    assert [each.decoded_message for each in decoded if each.channel.topic == "/joint_states"][-1].name == [
        "hip",
        "knee",
    ]
    assert len(decoded) == metadata["message_count"]
    assert decoded[-1].message.log_time - decoded[0].message.log_time == metadata["duration"]["nanoseconds"]
    with AnyReader([folder]) as other:
        assert len([other.deserialize(data, each.msgtype) for each, _, data in other.messages()]) == len(decoded)


def test_each_bag_starts_with_what_was_latched_long_before_and_holds_no_other_trial(tmp_path):
    with Rig(tmp_path) as rig:
        rig.recording.keep_last("/static", 2)
        for text in "abc":
            rig.send("/static", build("std_msgs/String", text))
        rig.wait(3600)
        rig.run(np.sin)
        rig.run(np.cos)
    for trial_id in (1, 2):
        found = by_topic(bag_folder(tmp_path, trial_id))
        assert [message.decode().data for message in found["/static"]] == ["b", "c"]
        assert [statuses(message)[0].name for message in found["/bo_tuner/proposal"]] == [str(trial_id)]
        assert {message.decode().layout.data_offset for message in found["/bo_tuner/trace"]} == {trial_id}
        assert found["/bo_tuner/result"][0].arrived - found["/bo_tuner/study"][0].arrived < 3 * SECOND


def test_a_trial_that_follows_at_once_has_no_word_of_the_one_before(tmp_path):
    with Rig(tmp_path) as rig:
        for trial_id in (1, 2):
            rig.status("running", trial_id)
            rig.report(wire.Result(rig.study.uuid, trial_id, None))
    assert [trial.id for trial in read_records(bag_folder(tmp_path, 2)).trials] == [2]


def test_samples_that_overtake_the_status_are_kept_and_the_wait_for_a_cost_is_not(tmp_path):
    with Rig(tmp_path) as rig:
        rig.sense(knee=1.0)
        rig.sense(knee=2.0)
        rig.status("running", 1)
        rig.status("awaiting a cost", 1)
        rig.sense(knee=3.0)
        rig.wait(60)
        rig.sense(knee=4.0)
        rig.report(wire.Result(rig.study.uuid, 1, None, "gone"))
    assert [message.decode().position[1] for message in by_topic(tmp_path)["/joint_states"]] == [1.0, 2.0, 3.0]
    assert [result.reason for result in results_in(tmp_path)] == ["gone"]


def test_a_repeated_or_foreign_result_is_dropped_and_a_late_discard_joins_the_closed_bag(tmp_path):
    with Rig(tmp_path) as rig:
        result = rig.run(np.sin)
        rig.wait(10)
        rig.report(result)
        rig.report(replace(result, uuid="another study", trial_id=9))
        for _ in range(2):
            rig.report(replace(result, outcome=None, discarded=True))
    (folder,) = (tmp_path / "bags").iterdir()
    assert [each.discarded for each in results_in(folder)] == [False, True]
    with AnyReader([folder]) as other:
        assert len(list(other.messages())) == other.message_count == sum(map(len, by_topic(folder).values()))


def test_the_last_of_the_disk_is_left_to_the_store_and_recording_resumes_with_room(tmp_path, monkeypatch, warnings):
    with Rig(tmp_path) as rig:
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda path: (10**12, 10**12, 10**8))
            rig.run(np.sin)
        rig.run(np.sin)
    assert [folder.name for folder in (tmp_path / "bags").iterdir()] == ["trial_0002"]
    assert [line.partition(":")[2][:24] for line in warnings] == [" trial 1 is not recorded"]


@pytest.mark.parametrize("failing", ["write", "flush", "close"])
def test_a_failing_disk_costs_only_the_bag(tmp_path, monkeypatch, warnings, failing):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(BagWriter, failing, fail)
    with Rig(tmp_path) as rig:
        rig.run(np.sin)
    assert len(warnings) == 1
    assert "trial 1 is recorded only in part: [Errno 28] No space left" in warnings[0]
