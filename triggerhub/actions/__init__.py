"""What people and programs ask of the engine. Every interface calls these, so roles and the audit trail hold in all."""
