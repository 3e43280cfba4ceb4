# Both hooks read whole folders, since a change to one file can break another. Name yours in `args`.
- id: usher-check
  name: usher check
  description: Finds mistakes in Kyverno policies
  entry: usher check
  args: [policies]
  language: rust
  files: \.(ya?ml|json)$
  pass_filenames: false
- id: usher-apply
  name: usher apply
  description: Applies Kyverno policies to manifests
  entry: usher apply
  args: [policies, --resource, manifests]
  language: rust
  files: \.(ya?ml|json)$
  pass_filenames: false
