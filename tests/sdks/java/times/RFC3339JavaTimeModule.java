package foldwise;

/** Stands in for the generated class, which builds on the insides of jackson-datatype-jsr310. */
class RFC3339JavaTimeModule extends com.fasterxml.jackson.datatype.jsr310.JavaTimeModule {}
