generatorName: go
inputSpec: openapi.json
outputDir: foldwise
globalProperties: {apiTests: false, modelTests: false}
additionalProperties:
  packageName: foldwise
  withGoMod: false
  # Choose a union's member by its `kind`, rather than by trying each.
  useOneOfDiscriminatorLookup: true
  # Accept the fields that later versions of the service add.
  disallowAdditionalPropertiesIfNotPresent: false
