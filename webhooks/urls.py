from django.urls import re_path

from webhooks import views

urlpatterns = [
    re_path(r"^api/v1/triggers/webhook/?$", views.deliver),
    re_path(r"^api/v1/triggers/webhook/(?P<id>[^/]+)/?$", views.deliver),
    re_path(r"^webhook/(?P<path>.+?)/?$", views.deliver),
]
