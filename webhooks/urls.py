from django.urls import re_path

from webhooks import views

urlpatterns = [
    re_path(r"^api/v1/triggers/webhook/?$", views.shared),
    re_path(r"^api/v1/triggers/webhook/(?P<id>[^/]+)/?$", views.by_reference),
    re_path(r"^webhook/(?P<path>.+?)/?$", views.by_path),
]
