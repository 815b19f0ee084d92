apiVersion: config.openshift.io/v1
kind: Infrastructure
metadata:
  name: cluster
status:
  infrastructureName: demo
  platform: AWS
  platformStatus:
    type: AWS
