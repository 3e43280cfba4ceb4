apiVersion: v2
name: usher
description: An admission gateway that runs Kyverno's policies unchanged
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
keywords: [admission, policy, kyverno]
