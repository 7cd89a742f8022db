"""How the estimate responds when one observation is removed, moved or added."""

from credence.analysis.response.edits import Added, Response, Source
from credence.analysis.response.sources import sources_of
from credence.densities.specification import Specification

__all__ = ["Added", "Response", "Source", "response_of", "sources_of"]


def response_of(spec: Specification, sources: tuple[Source, ...], use_mean: bool = True) -> Response:
    """The response of a model fitted to these observations."""
    if spec.family == "location-scale":
        from credence.analysis.response.plane import PlaneResponse

        return PlaneResponse(spec, sources, use_mean)
    from credence.analysis.response.line import LineResponse

    return LineResponse(spec, sources, use_mean)
