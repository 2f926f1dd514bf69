# elsewhere.py
import csv
import sys

from pendulum import rollout

writer = csv.writer(sys.stdout)
writer.writerow(["kp", "kd", "cost", "fell", "peak"])
for seed, row in enumerate(csv.DictReader(sys.stdin)):
    tilt = abs(rollout({name: float(value) for name, value in row.items()}, seed)["tilt"].values)
    writer.writerow([row["kp"], row["kd"], tilt.mean(), tilt.max() > 0.8, tilt.max()])
