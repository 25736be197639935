apiVersion: v2
name: oodgate
description: Out-of-distribution detection for images, with Prometheus alerts.
type: application
version: 0.1.0
appVersion: "0.1.0.dev0"
