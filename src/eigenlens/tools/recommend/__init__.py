"""Recommendations from ratings."""

# The classes of this folder that a model file may hold: see `catalogue.KINDS`.
KINDS = {
    "recommender": "eigenlens.tools.recommend.recommender:Recommender",
    "rating_model": "eigenlens.tools.recommend.model:RatingModel",
    "rating_ids": "eigenlens.tools.recommend.ids:Ids",
    "rating_factors": "eigenlens.tools.recommend.als:RatingFactors",
    "rating_penalty": "eigenlens.tools.recommend.als:Penalty",
    "rating_validation": "eigenlens.tools.recommend.search:HeldOutErrors",
}
