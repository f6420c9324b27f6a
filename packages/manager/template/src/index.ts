import { Tokens } from '@cloud-actuator/core';
import { MachineProviderToken } from '@cloud-actuator/machine-api';
import { ContainerModule } from 'inversify';
import { Accounts } from './accounts.js';
import { ServerActuator } from './actuator.js';
import { decodeSpec } from './spec.js';

/** Acme's servers, as Machines. The endpoint is the operator's choice, and never a manifest's. */
export function acmeModule(endpoint: string): ContainerModule {
  return new ContainerModule(({ bind }) => {
    bind(MachineProviderToken).toDynamicValue((context) => ({
      name: 'acme',
      specKind: 'AcmeMachineProviderSpec',
      specGroups: [],
      createdCondition: 'MachineCreated',
      decode: decodeSpec,
      actuator: new ServerActuator(new Accounts(endpoint, context.get(Tokens.CloudKit))),
    }));
  });
}

/** What `--plugin` loads. */
export default acmeModule(process.env.ACME_ENDPOINT ?? 'https://api.acme.invalid');
