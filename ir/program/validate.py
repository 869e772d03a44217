"""What a well-formed function is. Everything downstream relies on it."""

import math
from collections.abc import Iterable

from minspill.ir.errors import InputError, Location
from minspill.ir.program.function import Access, Block, Function, Instruction, Operand, Recipe
from minspill.ir.program.liveness import Liveness, liveness, passed_on
from minspill.ir.program.machine import Machine

# Together these keep every cost exact in the solvers' 64-bit integers.
MAX_PRICE = 2**20
MAX_FREQUENCY = 2**36


def validate(function: Function) -> Liveness:
    """Raise `InputError` at the first fault. Returns the liveness that it had to compute."""
    _validate_machine(function.machine, function.location)
    _unique("value", ((value.name, value.location) for value in function.values))
    _unique("block", ((block.name, block.location) for block in function.blocks))
    if not function.blocks:
        raise InputError(function.location, f"function {function.name} has no blocks")
    _validate_values(function)
    if cause := _state_fault(function) or _host_fault(function):
        raise InputError(function.location, cause)
    recipes: dict[str, Recipe] = {}
    for block in function.blocks:
        for instruction in block.instructions:
            if cause := _instruction_fault(function, instruction):
                raise InputError(instruction.location, cause)
            if (recipe := instruction.recipe) and recipes.setdefault(recipe.key, recipe) != recipe:
                raise InputError(instruction.location, f"recipe {recipe.key} has two prices")
        if cause := _block_fault(function, block):
            raise InputError(block.location, cause)
    reachable = {block.name for block in function.reverse_postorder()}
    for block in function.blocks:
        if block.name not in reachable:
            raise InputError(block.location, f"block {block.name} cannot be reached")
    live = liveness(function)
    if undefined := live.live_in[function.blocks[0].name]:
        name = min(undefined)
        cause = f"{name} is read here, but some path from the entry never writes it"
        raise InputError(_first_read(function, name), cause)
    return live


def _first_read(function: Function, name: str) -> Location:
    for block in function.reverse_postorder():
        for instruction in block.instructions:
            if any(operand.reads and operand.value == name for operand in instruction.operands):
                return instruction.location
        if any(name in edge.arguments for edge in block.edges):
            return block.location
    return function.location


def _unique(what: str, named: Iterable[tuple[str, Location]]) -> None:
    seen = set()
    for name, location in named:
        if name in seen:
            raise InputError(location, f"{what} {name} is declared twice")
        seen.add(name)


def _validate_machine(machine: Machine, location: Location) -> None:
    names = [each.name for each in machine.registers] + [each.name for each in machine.classes]
    _unique("register or class", ((name, location) for name in names))
    _unique("tier", ((tier.name, location) for tier in machine.tiers))
    prices = [machine.move_cost, machine.configure_cost, *(r.first_use for r in machine.registers)]
    for each in machine.classes:
        _unique(f"in class {each.name}, register", ((name, location) for name in each.registers))
        _unique(f"in class {each.name}, tier", ((t.tier, location) for t in each.transfers))
        unknown = [name for name in each.registers if name not in machine.register_named]
        unknown += [t.tier for t in each.transfers if t.tier not in machine.tier_named]
        if unknown:
            raise InputError(location, f"class {each.name} names {unknown[0]}, which is undeclared")
        prices += [price for t in each.transfers for price in (t.load, t.store)] + [each.size]
        prices += [t.other_store or 0 for t in each.transfers]
    for port in machine.ports:
        if port not in machine.class_named:
            raise InputError(location, f"port {port} is not a class")
    if machine.slow is not None and machine.slow not in machine.class_named:
        raise InputError(location, f"the slow {machine.slow} is not a class")
    for tier in machine.tiers:
        prices.append(tier.lock_cost)
        if tier.per_host is not None and tier.per_host < 1:
            raise InputError(location, f"each host of tier {tier.name} must serve a slot or more")
        if tier.slots is not None and not 0 <= tier.slots <= 4096:
            raise InputError(location, f"tier {tier.name} needs a capacity of 0 to 4096, or none")
    if not all(0 <= price <= MAX_PRICE for price in prices):
        raise InputError(location, f"prices must be between 0 and {MAX_PRICE}")


def _state_fault(function: Function) -> str | None:
    """Spill code meets a state only by liveness, so its values must be unable to step aside."""
    machine = function.machine
    if unknown := machine.state_registers - machine.register_named.keys():
        return f"a tier's lock or a transfer's clobber {min(unknown)} is not a register"
    touched = {other for name in machine.state_registers for other in machine.overlapping[name]}
    for each in machine.classes:
        alone = len(each.registers) == 1 and each.registers[0] in machine.state_registers
        if not touched.isdisjoint(each.registers) and (each.transfers or not alone):
            return f"class {each.name} has a state register, so it can have no other, and no tier"
    for instruction in (i for block in function.blocks for i in block.instructions if i.recipe):
        for value in map(function.value_named.get, (o.value for o in instruction.operands)):
            if value and not touched.isdisjoint(machine.allowed(value.register_class)):
                return f"{value.name} is in a state register, so it cannot have a recipe"
    return None


def _host_fault(function: Function) -> str | None:
    machine = function.machine
    hosts = [host for tier in machine.tiers for host in tier.hosts]
    instructions = [each for block in function.blocks for each in block.instructions if hosts]
    named = {name for i in instructions for name in (*i.clobbers, *(o.within for o in i.operands))}
    for tier in machine.tiers:
        if tier.per_host is None and len(tier.hosts) > 1:
            return f"tier {tier.name} has several hosts, so say how many slots each serves"
    for host in hosts:
        if host not in machine.register_named:
            return f"the host {host} is not a register"
        if hosts.count(host) > 1 or host in named or host in machine.state_registers:
            return f"the host {host} has another duty"
        if len(machine.overlapping[host]) > 1 or machine.register_named[host].first_use:
            return f"the host {host} must overlap no register, and cost nothing to use"
    return None


def _validate_values(function: Function) -> None:
    machine = function.machine
    for value in function.values:
        if value.register_class not in machine.class_named:
            cause = f"{value.name} has the unknown class {value.register_class}"
            raise InputError(value.location, cause)
    shaped = {value.register_class for value in function.values if value.shape is not None}
    configured = {
        other
        for name in shaped
        for register in machine.allowed(name)
        for other in machine.overlapping[register]
    }
    for value in function.values if shaped else ():
        if value.shape is None and not configured.isdisjoint(machine.allowed(value.register_class)):
            cause = f"{value.name} needs a shape, as others in its registers have one"
            raise InputError(value.location, cause)


def _mismatch(function: Function, one: str, other: str) -> str | None:
    first, second = function.value_named[one], function.value_named[other]
    if (first.register_class, first.shape) != (second.register_class, second.shape):
        return f"{one} and {other} differ in class or shape, so one cannot become the other"
    return None


def _instruction_fault(function: Function, instruction: Instruction) -> str | None:
    operands = instruction.operands
    for operand in operands:
        if operand.value not in function.value_named:
            return f"{operand.value} is not declared"
    for operand in operands:
        if cause := _operand_fault(function, instruction, operand):
            return cause
    if len(operands) > 1:
        written = [operand.value for operand in operands if operand.writes]
        ties = [operand.tied for operand in operands if operand.tied is not None]
        if len(set(written)) < len(written):
            return "one instruction writes a value twice"
        if len(set(ties)) < len(ties):
            return "two results are tied to one operand"
    for name in instruction.clobbers:
        if name not in function.machine.register_named:
            return f"the clobbered {name} is not a register"
    for shape in (*instruction.allows, *instruction.forgets):
        if shape not in function.runtime_shapes:
            return f"{shape} is not a run-time shape"
    if instruction.copy:
        plain = tuple(map(Operand, (o.value for o in operands), (Access.DEF, Access.USE)))
        if len(operands) != 2 or operands != plain or instruction.recipe or instruction.clobbers:
            return "a copy has one result and one operand, and no constraints"
        return _mismatch(function, operands[0].value, operands[1].value)
    if instruction.recipe:
        if [operand.access for operand in operands] != [Access.DEF] or operands[0].memory:
            return "a recomputable instruction has one result, in a register, and no other operand"
        if instruction.clobbers or instruction.unconfigures:
            return "a recomputable instruction clobbers nothing"
        if not 0 <= instruction.recipe.cost <= MAX_PRICE:
            return f"prices must be between 0 and {MAX_PRICE}"
    if (instruction.unconfigures or instruction.forgets) and any(
        operand.writes and function.value_named[operand.value].shape for operand in operands
    ):
        return "an instruction that changes shapes cannot write a shaped value"
    return None


def _operand_fault(function: Function, instruction: Instruction, operand: Operand) -> str | None:
    machine = function.machine
    within = operand.within
    if within and within not in machine.class_named and within not in machine.register_named:
        return f"{within} is neither a class nor a register"
    if (operand.tied is not None or operand.early) and operand.access is not Access.DEF:
        return f"{operand.value} is not a plain result, so it cannot be tied or early"
    if operand.blind and operand.access is not Access.MODIFY:
        return f"{operand.value} is not modified, so it cannot be blind"
    if operand.tied is not None:
        if not 0 <= operand.tied < len(instruction.operands):
            return f"{operand.value} is tied to an operand that does not exist"
        use = instruction.operands[operand.tied]
        if use.access is not Access.USE or use.memory or operand.memory or operand.early:
            return f"{operand.value} must be tied to a plain use in a register, and not be early"
        return _mismatch(function, operand.value, use.value)
    if operand.memory:
        register_class = machine.class_named[function.value_named[operand.value].register_class]
        if register_class.transfer(operand.memory.tier) is None:
            return f"class {register_class.name} cannot go to tier {operand.memory.tier}"
        if not 0 <= operand.memory.cost <= MAX_PRICE:
            return f"prices must be between 0 and {MAX_PRICE}"
    return None


def _block_fault(function: Function, block: Block) -> str | None:
    entry = function.blocks[0]
    if entry.parameters and block is entry:
        return "the entry block has no parameters; let an instruction define the inputs"
    if len(set(block.parameters)) < len(block.parameters):
        return f"block {block.name} names a parameter twice"
    if not all(
        0 <= n <= MAX_FREQUENCY for n in (block.frequency, *(e.frequency for e in block.edges))
    ):
        return f"frequencies must be between 0 and {MAX_FREQUENCY}"
    for edge in block.edges:
        target = function.block_named.get(edge.target)
        if target is None:
            return f"there is no block {edge.target}"
        if target is entry:
            return f"nothing may branch to the entry block {entry.name}"
        if edge.weight is not None and not 0 <= edge.weight < math.inf:
            return "a branch weight is a finite number, 0 or more"
        if len(edge.arguments) != len(target.parameters):
            return f"{target.name} takes {len(target.parameters)} values, not {len(edge.arguments)}"
        for parameter, argument in passed_on(function, edge).items():
            for name in (parameter, argument):
                if name not in function.value_named:
                    return f"{name} is not declared"
            if cause := _mismatch(function, parameter, argument):
                return cause
            if (
                function.value_named[parameter].splittable
                != function.value_named[argument].splittable
            ):
                return f"only one of {parameter} and its argument {argument} is unsplittable"
    return None
