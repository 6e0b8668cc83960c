AWSTemplateFormatVersion: "2010-09-09"
Description: A network from which Pombo sends with fixed addresses

Parameters:
  Zones:
    Type: String
    Description: Each has a NAT gateway and an address of its own. With one, sending stops while that zone is down.
    Default: "2"
    AllowedValues: ["1", "2"]

Conditions:
  HasTwoZones: !Equals [!Ref Zones, "2"]

Resources:
  Vpc:
    Type: AWS::EC2::VPC
    Properties: { CidrBlock: 10.77.0.0/16, EnableDnsSupport: true }

  Gateway:
    Type: AWS::EC2::InternetGateway

  GatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: { VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway }

  PublicRoutes:
    Type: AWS::EC2::RouteTable
    Properties: { VpcId: !Ref Vpc }

  PublicRoute:
    Type: AWS::EC2::Route
    DependsOn: GatewayAttachment
    Properties: { RouteTableId: !Ref PublicRoutes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref Gateway }

  # It is free, and keeps most of deliver's calls from being billed as NAT traffic.
  DynamoDbEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.dynamodb
      RouteTableIds: [!Ref PrivateRoutesA, !If [HasTwoZones, !Ref PrivateRoutesB, !Ref AWS::NoValue]]

  OnlyOutbound:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Out to anywhere, and nothing in
      VpcId: !Ref Vpc

  # == Zone A ==

  PublicSubnetA:
    Type: AWS::EC2::Subnet
    Properties: { VpcId: !Ref Vpc, CidrBlock: 10.77.0.0/24, AvailabilityZone: !Select [0, !GetAZs ""] }

  PublicRoutingA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref PublicSubnetA, RouteTableId: !Ref PublicRoutes }

  AddressA:
    Type: AWS::EC2::EIP
    DependsOn: GatewayAttachment
    # Customers put it in their firewalls, and one that is released never comes back.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: { Domain: vpc }

  NatA:
    Type: AWS::EC2::NatGateway
    Properties: { SubnetId: !Ref PublicSubnetA, AllocationId: !GetAtt AddressA.AllocationId }

  PrivateSubnetA:
    Type: AWS::EC2::Subnet
    Properties: { VpcId: !Ref Vpc, CidrBlock: 10.77.2.0/24, AvailabilityZone: !Select [0, !GetAZs ""] }

  PrivateRoutesA:
    Type: AWS::EC2::RouteTable
    Properties: { VpcId: !Ref Vpc }

  PrivateRouteA:
    Type: AWS::EC2::Route
    Properties: { RouteTableId: !Ref PrivateRoutesA, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref NatA }

  PrivateRoutingA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Properties: { SubnetId: !Ref PrivateSubnetA, RouteTableId: !Ref PrivateRoutesA }

  # == Zone B ==

  PublicSubnetB:
    Type: AWS::EC2::Subnet
    Condition: HasTwoZones
    Properties: { VpcId: !Ref Vpc, CidrBlock: 10.77.1.0/24, AvailabilityZone: !Select [1, !GetAZs ""] }

  PublicRoutingB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasTwoZones
    Properties: { SubnetId: !Ref PublicSubnetB, RouteTableId: !Ref PublicRoutes }

  AddressB:
    Type: AWS::EC2::EIP
    Condition: HasTwoZones
    DependsOn: GatewayAttachment
    # Customers put it in their firewalls, and one that is released never comes back.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: { Domain: vpc }

  NatB:
    Type: AWS::EC2::NatGateway
    Condition: HasTwoZones
    Properties: { SubnetId: !Ref PublicSubnetB, AllocationId: !GetAtt AddressB.AllocationId }

  PrivateSubnetB:
    Type: AWS::EC2::Subnet
    Condition: HasTwoZones
    Properties: { VpcId: !Ref Vpc, CidrBlock: 10.77.3.0/24, AvailabilityZone: !Select [1, !GetAZs ""] }

  PrivateRoutesB:
    Type: AWS::EC2::RouteTable
    Condition: HasTwoZones
    Properties: { VpcId: !Ref Vpc }

  PrivateRouteB:
    Type: AWS::EC2::Route
    Condition: HasTwoZones
    Properties: { RouteTableId: !Ref PrivateRoutesB, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref NatB }

  PrivateRoutingB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasTwoZones
    Properties: { SubnetId: !Ref PrivateSubnetB, RouteTableId: !Ref PrivateRoutesB }

# Each is the value of Pombo's parameter of the same name.
Outputs:
  OutboundSubnetIds:
    Value: !If [HasTwoZones, !Sub "${PrivateSubnetA},${PrivateSubnetB}", !Ref PrivateSubnetA]
  OutboundSecurityGroupIds:
    Value: !Ref OnlyOutbound
  OutboundAddresses:
    Value: !If [HasTwoZones, !Sub "${AddressA},${AddressB}", !Ref AddressA]
