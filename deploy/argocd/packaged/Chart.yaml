# Argo CD cannot point at a .tgz in Git, but it renders a chart that holds one under charts/.
apiVersion: v2
name: packaged-usher
version: 0.1.0
