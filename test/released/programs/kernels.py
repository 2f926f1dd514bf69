from botorch.models import SingleTaskGP
from gpytorch.kernels import ScaleKernel
from bo_tuner.optimize.kernels import AdjustedKernel, FeatureKernel, Mismatch, TableFeatures

gait = TableFeatures(simulated_points, gait_scores)  # or NetworkFeatures, or any function of tensors
kernel = FeatureKernel(gait, features=1)  # eq. 1
mismatch = Mismatch(train_x, gait(train_x) - robot_scores)  # robot_scores: n x 1
kernel = AdjustedKernel(gait, mismatch, features=1)  # eq. 4; how="subtract" for section 3.2.1
model = SingleTaskGP(train_x, train_y, covar_module=ScaleKernel(kernel))
