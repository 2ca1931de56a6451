from rest_framework.request import Request
from rest_framework.response import Response

from triggerhub.actions.sources import test_connection
from triggerhub.api.base import Endpoint, documented
from triggerhub.models import Source


class TestConnection(Endpoint):
    @documented()
    def post(self, request: Request, id: str) -> Response:
        """Open the source from the web process. One that cannot be read answers 422 with the cause."""
        return Response({"message": test_connection(self.access, Source.find_for(self.access, id))})
