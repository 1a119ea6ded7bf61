"""Eigenfaces and Fisherfaces."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "face_model": "eigenlens.tools.faces.model:FaceModel",
    "face_matcher": "eigenlens.tools.faces.matching:Matcher",
    "face_recipe": "eigenlens.tools.faces.matching:MatchRule",
    "face_calibration": "eigenlens.tools.faces.calibration:Calibration",
    "face_trial": "eigenlens.tools.faces.calibration:RuleTrial",
}
