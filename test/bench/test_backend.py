from bo_tuner.bench.study_task import StudyTask
from bo_tuner.study.preflight import load_study


def test_gazebo_is_another_plant_than_mujoco_and_hardware_is_rehearsed_on_mujoco():
    def fingerprint(backend):
        return StudyTask(load_study("atrias_5d", [f"robot.backend={backend}"])).fingerprint()

    assert fingerprint("hardware") == fingerprint("mujoco") != fingerprint("gazebo")
