from bo_tuner import Study

config = {"parameters": {"kp": {"min": 1, "max": 10}}, "optimizer": {"trials": 10}}
with Study.open("runs/gain", config=config) as study:  # creates or resumes
    while not study.finished:
        trial = study.ask()  # the trial that is still open, else a new one
        kp = trial.parameters["kp"]
        study.tell(trial.id, cost=(kp - 4) ** 2, fell=kp > 9)
    best = study.best()  # a trial that did not fall, or None
